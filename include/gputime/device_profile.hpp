#pragma once

#include <gputime/calibration.hpp>
#include <gputime/duration.hpp>

#include <cstddef>
#include <optional>
#include <string>

namespace gputime {

/// A device's state as sampled with NVML. A value that NVML did not provide is empty.
struct device_health {
  /// Time from CUDA's initialization to the latest sample; `reset()` does not restart it.
  duration watched{};
  std::optional<duration> power_limited;  ///< The part of `watched` throttled by the power cap.
  std::optional<duration> heat_limited;   ///< The part of `watched` throttled by temperature.
  std::optional<bool> slowed_down;        ///< Some sample showed a thermal or power brake slowdown.
  std::optional<int> other_processes;     ///< The most with a context on it in any one sample.
  std::optional<double> utilization;      ///< The maximum over all samples, from 0 to 1.
};

/// A device that the program used.
struct device_profile {
  int ordinal = 0;
  std::string name;
  std::string uuid;
  std::string pci_bus_id;
  std::string compute_capability;
  std::optional<calibration> correction;  ///< Empty if the device could not be calibrated.
  std::optional<graph_calibration> graph_correction;  ///< Present with GPUTIME_GRAPHS=on.
  bool prewarmed = false;

  std::optional<int> nvml_index{};         ///< The index that nvidia-smi shows.
  std::optional<double> peak_bandwidth{};  ///< Peak memory bandwidth in bytes per second.
  std::size_t l2_bytes = 0;
  device_health health{};
};

}  // namespace gputime
