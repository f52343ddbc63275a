// Control interface of the simulated libnvidia-ml.so.1. It has no devices until a test adds them,
// which must happen before CUDA is initialized. A call in a child forked after nvmlInit aborts.
#pragma once

#include <cstdint>
#include <deque>
#include <string>

#pragma GCC visibility push(default)

namespace sim::nvml {

struct device_state {
  std::string uuid;
  /// The fraction of the uptime, including time before the run, with power capping.
  double power_throttled_fraction = 0;
  double thermal_throttled_fraction = 0;
  unsigned long long clock_event_reasons = 1;  ///< The default is nvmlClocksEventReasonGpuIdle.
  unsigned process_count = 1;
  unsigned utilization_percent = 0;          ///< The current utilization.
  unsigned sampled_utilization_percent = 0;  ///< The utilization in the driver's sample history.
};

/// @return The mutable list of devices, in NVML index order.
std::deque<device_state>& get_devices();

/// @return The number of NVML calls from all threads.
std::uint64_t get_call_count();

}  // namespace sim::nvml

#pragma GCC visibility pop
