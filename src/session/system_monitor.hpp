#pragma once

#include <gputime/detail/cuda/nvml.hpp>
#include <gputime/detail/host_clock.hpp>
#include <gputime/profile.hpp>

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace gputime::session {

/// Describes a run's devices, their health according to NVML, and its environment. Thread-safe.
class system_monitor {
 public:
  system_monitor();

  /// Starts NVML and reads its counters, once. The driver must be initialized. It takes
  /// milliseconds, yet may run in the background only once CUPTI is attached: NVML calls into the
  /// driver, which can deadlock if the program attaches CUPTI meanwhile.
  void sample_baselines();

  /// Samples the devices that have contexts, and the ordinals in `devices`. CUDA must be usable. No
  /// region calls it.
  void sample_devices(std::set<int> devices);

  /// Reads the environment variables that `watch_devices` needs, which a background thread cannot
  /// do while the program may be calling `setenv`.
  void prepare_to_watch();

  /// For a background thread to call periodically, while CUDA is usable. Takes the baseline as soon
  /// as `used_devices` is not empty, and then samples their throttling once a second.
  void watch_devices(const std::set<int>& used_devices);

  void mark_prewarmed(int device);

  /// Fills in the driver, the devices without their calibrations, and the environment. It makes no
  /// CUDA call.
  void describe(profile& result) const;

 private:
  /// A device's NVML counters when they were first read.
  struct baseline {
    detail::nvml::device* handle = nullptr;
    detail::host_time sample_time{};
    std::optional<duration> power_throttled_time{};
    std::optional<duration> thermal_throttled_time{};
    std::optional<detail::host_time> last_full_sample_time{};
  };

  // With `mutex_`.
  void read_device_variables();
  void add_device(int ordinal);
  [[nodiscard]] baseline* find_baseline(int ordinal);
  void sample_throttling(device_profile& device);
  void sample_health(device_profile& device);

  mutable std::mutex mutex_;
  std::map<int, device_profile> devices_;
  std::set<int> prewarmed_devices_;
  std::optional<std::string> driver_version_;
  run_environment environment_;
  bool are_all_devices_visible_ = false;
  std::vector<baseline> baselines_;  // By ordinal.
  std::chrono::system_clock::time_point start_date_ = std::chrono::system_clock::now();
};

}  // namespace gputime::session
