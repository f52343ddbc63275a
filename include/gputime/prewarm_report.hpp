#pragma once

#include <gputime/detail/format_duration.hpp>
#include <gputime/duration.hpp>

#include <algorithm>
#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

namespace gputime {

/// The result of prewarming one device. A phase that was already complete takes almost no time.
struct prewarmed_device {
  int device = 0;
  std::string name;
  bool ready = false;
  std::string problem;  ///< Why the device is not ready, or not calibrated, and how to fix it.
  bool calibrated = false;
  std::size_t kernels = 0;  ///< The number of the program's kernels that are now loaded.

  duration context{};  ///< The time to create the context.
  duration kernel_loading{};
  duration calibration{};  ///< Includes filling the event pool.
  duration first_launch{};
  duration warm_up{};  ///< The time in the caller's warm-up function.
};

/// The result of a prewarming function.
struct prewarm_report {
  std::string problem;  ///< Why no device could be enumerated, and how to fix it.
  duration driver{};    ///< The time to initialize the driver.
  duration total{};
  std::vector<prewarmed_device> devices;

  /// @return Whether `devices` is not empty and all of them are ready.
  [[nodiscard]] bool ok() const noexcept {
    return !devices.empty() && std::all_of(devices.begin(), devices.end(),
                                           [](const auto& device) { return device.ready; });
  }
};

/// Prints the time of each prewarming phase, or why the device is not ready.
///
/// @param out The stream to write to.
/// @param result The device's result.
/// @return `out`.
inline std::ostream& operator<<(std::ostream& out, const prewarmed_device& result) {
  using detail::format_duration;
  std::string text = "device " + std::to_string(result.device);
  if (!result.name.empty()) text += " (" + result.name + ')';
  if (!result.ready) return out << text + " is not ready: " + result.problem;
  text += " is ready: context " + format_duration(result.context) + ", " +
          std::to_string(result.kernels) + (result.kernels == 1 ? " kernel " : " kernels ") +
          format_duration(result.kernel_loading) + ",\n    calibration " +
          format_duration(result.calibration) + ", first launch " +
          format_duration(result.first_launch);
  if (result.warm_up > duration::zero()) text += ", warm-up " + format_duration(result.warm_up);
  if (!result.problem.empty()) text += "\n    " + result.problem;
  return out << text;
}

/// Prints the total prewarming time and the result for each device, or why there is no device.
///
/// @param out The stream to write to.
/// @param report The report to print.
/// @return `out`.
inline std::ostream& operator<<(std::ostream& out, const prewarm_report& report) {
  if (!report.problem.empty()) return out << "gputime: no GPU to prewarm. " + report.problem + '\n';
  out << "gputime: prewarming took " + detail::format_duration(report.total) + ", the driver " +
             detail::format_duration(report.driver) + " of it\n";
  for (const prewarmed_device& result : report.devices) out << "  " << result << '\n';
  return out;
}

}  // namespace gputime
