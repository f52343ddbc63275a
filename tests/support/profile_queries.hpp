// Looks up regions, findings and trace events in a profile.
#pragma once

#include <gputime/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace test {

/// The name of the region that holds the operations which CUPTI recorded outside every region.
inline constexpr const char* outside_regions_name = "(outside regions)";

/// @param path Region names joined by slashes, such as "solve/step".
/// @param device The device ordinal, or empty to match any device.
/// @return The matching region. Fails the test unless exactly one matches.
gputime::region get_region(const gputime::profile& profile, std::string_view path,
                           std::optional<int> device = std::nullopt);

inline std::uint64_t count_timed_calls(const gputime::region& region) {
  return region.calls - region.failed - region.untimed;
}

std::uint64_t count_untimed_calls(const gputime::region& region, gputime::untimed_cause cause);

/// @return The number of kernels, copies and memsets that were launched directly in `region`.
std::uint64_t count_operations(const gputime::region& region);

std::size_t count_findings(const gputime::profile& profile, std::string_view kind);

enum class track_kind : std::uint8_t { thread, stream };

/// @return The trace events called `name` on tracks of `kind`, sorted by start time.
std::vector<gputime::trace_event> get_trace_events(const gputime::profile& profile,
                                                   std::string_view name, track_kind kind);

inline double to_microseconds(gputime::duration time) { return time.count() / 1e3; }

}  // namespace test
