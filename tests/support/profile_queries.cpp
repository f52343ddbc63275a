#include <support/profile_queries.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <catch2/catch_test_macros.hpp>

#include <algorithm>

namespace test {

gputime::region get_region(const gputime::profile& profile, std::string_view path,
                           std::optional<int> device) {
  std::vector<gputime::region> matches;
  for (const gputime::region& region : profile.regions) {
    const bool has_path = fmt::to_string(fmt::join(region.path, "/")) == path;
    if (has_path && (!device || region.device == device)) matches.push_back(region);
  }
  if (matches.size() != 1) {
    FAIL("expected 1 region with path " << path << ", found " << matches.size() << " in\n"
                                        << profile);
  }
  return matches.front();
}

std::uint64_t count_untimed_calls(const gputime::region& region, gputime::untimed_cause cause) {
  const auto entry = region.untimed_by.find(cause);
  return entry == region.untimed_by.end() ? 0 : entry->second;
}

std::uint64_t count_operations(const gputime::region& region) {
  std::uint64_t count = 0;
  for (const gputime::operation& operation : region.operations) count += operation.calls;
  return count;
}

std::size_t count_findings(const gputime::profile& profile, std::string_view kind) {
  return static_cast<std::size_t>(
      std::ranges::count(profile.findings, kind, &gputime::finding::kind));
}

std::vector<gputime::trace_event> get_trace_events(const gputime::profile& profile,
                                                   std::string_view name, track_kind kind) {
  const gputime::trace& timeline = profile.timeline.value();
  std::vector<gputime::trace_event> matches;
  for (const gputime::trace_event& event : timeline.events) {
    const bool is_on_stream = timeline.tracks.at(event.track).device.has_value();
    if (timeline.names.at(event.name) == name && is_on_stream == (kind == track_kind::stream)) {
      matches.push_back(event);
    }
  }
  std::ranges::sort(matches, {}, &gputime::trace_event::began);
  return matches;
}

}  // namespace test
