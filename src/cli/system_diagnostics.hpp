#pragma once

#include <gputime/device.hpp>
#include <gputime/profile.hpp>

#include <optional>
#include <string>
#include <vector>

namespace gputime::cli {

struct device_diagnostics {
  device_info info;
  std::string problem;  ///< Why it could not be opened or calibrated, and the fix; or empty.
  std::optional<duration> context_init_time;
  std::optional<duration> calibration_time;
  std::optional<calibration> correction;
};

/// The results of `gputime doctor`.
struct system_diagnostics {
  std::string problem;  ///< Why there is no usable device, and the fix; or empty.
  std::optional<duration> driver_init_time;
  std::vector<device_diagnostics> devices;
  std::vector<finding> findings;
};

/// Checks the environment variables, opens and calibrates every device, and tests CUPTI.
/// @return The timings and problems that were found.
system_diagnostics collect_diagnostics();

}  // namespace gputime::cli
