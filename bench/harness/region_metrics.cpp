#include <harness/region_metrics.hpp>
#include <harness/suite.hpp>

#include <gputime/profile.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace bench {

metric_map read_region_and_reset(const std::string& name, std::uint64_t expected_calls) {
  const gputime::profile profile = gputime::snapshot();
  gputime::reset();
  const auto region =
      std::find_if(profile.regions.begin(), profile.regions.end(), [&](const auto& candidate) {
        return candidate.calls > 0 && candidate.path == std::vector{name};
      });
  require(region != profile.regions.end(), "the profile has no region " + name);

  std::uint64_t count_with_cause = 0;
  for (const auto& [cause, count] : region->untimed_by) count_with_cause += count;
  require(
      region->calls == expected_calls && region->failed == 0 && count_with_cause == region->untimed,
      fmt::format("{} ran {} times, but has {} calls: {} failed, {} untimed, {} with a cause", name,
                  expected_calls, region->calls, region->failed, region->untimed,
                  count_with_cause));

  const auto to_fraction = [expected_calls](std::uint64_t count) {
    return static_cast<double>(count) / static_cast<double>(expected_calls);
  };
  metric_map result{{"timed", to_fraction(expected_calls - region->untimed)},
                    {"bounded", to_fraction(region->bounded)}};
  if (region->gpu) {
    result["median"] = region->gpu->median.count();
    result["median_is_bound"] = region->gpu->upper_bound.median ? 1 : 0;
    result["mean"] = region->gpu->mean.count();
    result["total"] =
        (region->estimated_gpu ? region->estimated_gpu->total : region->gpu->total).count();
  }
  if (region->busy) result["busy"] = region->busy->count() / static_cast<double>(expected_calls);
  return result;
}

}  // namespace bench
