#pragma once

#include <gputime/detail/export.hpp>
#include <gputime/duration.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gputime {

/// What regions do at run time.
enum class mode : std::uint8_t {
  on,    ///< Regions are timed and are NVTX ranges.
  nvtx,  ///< Regions are NVTX ranges only, so an Nsight run has no timing overhead.
  off,   ///< Regions do nothing.
};

/// The backend that measures GPU time.
enum class gpu_clock : std::uint8_t {
  events,  ///< CUDA events around the operations that the linker wrappers observe.
  cupti,   ///< Traces every kernel, copy and memset. Falls back to events if CUPTI is unavailable.
  automatic,  ///< Like `events`, and CUPTI's callbacks observe libraries where regions need that.
};

/// How regions are recorded and reported. Each member is initialized from the environment variable
/// named beside it.
struct settings {
  mode regions = mode::on;                    ///< GPUTIME
  std::vector<std::string> output{"stderr"};  ///< GPUTIME_OUTPUT; empty for none
  /// GPUTIME_CLOCK; fixed by the first region or prewarming
  gpu_clock clock = gpu_clock::automatic;
  std::optional<double> budget;      ///< GPUTIME_BUDGET; 0.01 is 1%
  bool graphs = false;               ///< GPUTIME_GRAPHS
  std::optional<duration> interval;  ///< GPUTIME_INTERVAL
  /// Retains individual calls, so that `write` can produce a trace. An `output` that ends in
  /// `.trace.json` also enables this.
  bool trace = false;
};

/// @return A copy of the settings that are in effect.
GPUTIME_API settings current_settings();

/// Replaces the settings for regions that begin after this call.
///
///     auto settings = gputime::current_settings();
///     settings.output = {"stderr", "run-{rank}.json"};
///     gputime::configure(settings);
///
/// @param new_settings The settings to apply.
/// @throws gputime::error if a value is invalid, or if `clock` changes after prewarming or the
///   first GPU region. The settings are then unchanged.
GPUTIME_API void configure(const settings& new_settings);

}  // namespace gputime
