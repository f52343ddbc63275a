#include "output/json/invariants.hpp"

#include "output/json/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace gputime::output::json {
namespace {

// Far above what a run can produce, but small enough for recursion and linear search.
constexpr std::size_t max_path_depth = 256;
constexpr int max_device_ordinal = 1'023;

void require_invariant(bool condition, const char* json_path, const char* cause) {
  if (!condition) throw parse_error{cause, json_path};
}

template <class T, class Check>
void check_elements(const char* json_path, const std::vector<T>& elements, const Check& check) {
  for (const T& element : elements) {
    try {
      check(element);
    } catch (parse_error& failure) {
      failure.json_path.insert(0, fmt::format("{}[{}]", json_path, &element - elements.data()));
      throw;
    }
  }
}

/// Subtracts `amount` from `remaining`. Unlike comparing a sum, this is safe from overflow.
/// @return Whether `remaining` was at least `amount`.
bool try_subtract(std::uint64_t& remaining, std::uint64_t amount) {
  return std::exchange(remaining, remaining - amount) >= amount;
}

void check_ordinal(const char* json_path, std::optional<int> ordinal) {
  if (ordinal && (*ordinal < 0 || *ordinal > max_device_ordinal)) {
    throw parse_error{fmt::format("must be from 0 to {}", max_device_ordinal), json_path};
  }
}

void check_times(const char* json_path, const std::optional<statistics>& times,
                 std::uint64_t calls) {
  if (!times) return;
  require_invariant(std::min({times->total, times->first.value_or(duration{}), times->median,
                              times->mean, times->min, times->p95, times->max}) >= duration::zero(),
                    json_path, "has a negative time");
  for (const bucket& histogram_bucket : times->distribution) {
    require_invariant(try_subtract(calls, histogram_bucket.calls), json_path,
                      "has more calls in its distribution than the region has");
  }
}

void check_spread(const char* json_path, const std::optional<rank_spread>& spread,
                  std::uint64_t ranks) {
  require_invariant(!spread || (spread->ranks > 0 && spread->ranks <= ranks), json_path,
                    "must cover from one to all of the region's ranks");
}

void check_region(const region& region, const profile& data) {
  if (region.path.empty() || region.path.size() > max_path_depth) {
    throw parse_error{fmt::format("must have from 1 to {} names", max_path_depth), ".path"};
  }
  check_ordinal(".device", region.device);
  std::uint64_t remaining = region.calls;
  require_invariant(try_subtract(remaining, region.failed) &&
                        try_subtract(remaining, region.untimed) &&
                        try_subtract(remaining, region.bounded),
                    ".calls", "is less than failed, untimed and bounded together");
  remaining = region.untimed;
  for (const auto& [cause, calls] : region.untimed_by) {
    require_invariant(try_subtract(remaining, calls), ".untimed_by",
                      "adds up to more than untimed");
  }
  check_times(".gpu", region.gpu, region.calls);
  check_times(".host", region.host, region.calls);
  check_elements(".operations", region.operations, [](const operation& gpu_operation) {
    require_invariant(gpu_operation.calls > 0, ".calls", "must not be 0");
  });

  require_invariant(region.ranks.has_value() == data.ranks.has_value(), ".ranks",
                    "must be present if and only if the profile has ranks");
  if (!region.ranks) return;
  require_invariant(region.ranks->count <= data.ranks->count, ".ranks.count",
                    "is more than the profile's");
  check_spread(".ranks.gpu", region.ranks->gpu, region.ranks->count);
  check_spread(".ranks.host", region.ranks->host, region.ranks->count);
}

void check_rank_range(const rank_range& range) {
  require_invariant(range.first >= 0 && range.first <= range.last, ".first",
                    "must be from 0 to last");
}

void check_timeline(const trace& timeline) {
  check_elements(".timeline.tracks", timeline.tracks, [](const track& timeline_track) {
    check_ordinal(".device", timeline_track.device);
  });
  check_elements(".timeline.events", timeline.events, [&](const trace_event& event) {
    require_invariant(event.name < timeline.names.size(), ".name", "is not an index into names");
    require_invariant(event.track < timeline.tracks.size(), ".track",
                      "is not an index into tracks");
    require_invariant(event.time >= duration::zero(), ".time_ns", "is negative");
  });
}

}  // namespace

void check_invariants(const profile& data) {
  std::set<int> ordinals;
  check_elements(".devices", data.devices, [&](const device_profile& device) {
    check_ordinal(".ordinal", device.ordinal);
    require_invariant(ordinals.insert(device.ordinal).second, ".ordinal",
                      "duplicates that of an earlier device");
  });
  require_invariant(!data.ranks || data.ranks->count > 0, ".ranks.count", "must not be 0");
  if (data.ranks) {
    check_elements(".ranks.included", data.ranks->included, check_rank_range);
    check_elements(".ranks.missing", data.ranks->missing, check_rank_range);
  }
  check_elements(".regions", data.regions,
                 [&](const region& region) { check_region(region, data); });
  if (data.timeline) check_timeline(*data.timeline);
}

}  // namespace gputime::output::json
