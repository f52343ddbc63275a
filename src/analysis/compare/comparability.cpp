#include "analysis/compare/comparability.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/compare/failures.hpp"
#include "analysis/compare/run_totals.hpp"
#include "analysis/merge/membership.hpp"
#include "support/numbers.hpp"

namespace gputime::analysis {
namespace {

/// A region with this share of the old run's GPU time or total time must be comparable.
constexpr double min_required_share = 0.05;

/// @return Such as "lacks rank 3 and 4 more"; empty unless `data` is merged and has missing ranks.
std::optional<std::string> describe_lost_ranks(const profile& data) {
  if (!data.ranks || data.ranks->missing.empty()) return std::nullopt;
  const std::uint64_t other_count = count_ranks(data.ranks->missing) - 1;
  return fmt::format("lacks rank {}{}", data.ranks->missing.front().first,
                     other_count > 0 ? fmt::format(" and {} more", other_count) : "");
}

/// Without the job's size, a merge cannot report that the highest ranks are missing.
bool may_lack_highest_ranks(const profile& before, const profile& after) {
  return before.ranks && after.ranks && !after.ranks->job_size &&
         after.ranks->count < before.ranks->count;
}

bool has_lost_gpu(const profile& before, const profile& after) {
  const bool has_finding = has_finding_of_kind(after, "no-gpu");
  if (after.devices.empty()) return has_finding || !before.devices.empty();
  // The device was idle, or some rank of a merged profile had none.
  return has_finding && !has_finding_of_kind(before, "no-gpu");
}

bool has_common_time(const item_pair& pair) {
  if (!pair.before || !pair.after) return false;
  const region& before = *pair.before->region;
  const region& after = *pair.after->region;
  if (pair.before->kernel != nullptr) return true;
  return before.gpu || after.gpu ? before.gpu && after.gpu : before.host && after.host;
}

/// @return What prevents comparing the times from `source` of the region `pair.before`, or null.
const char* describe_lost_region(const item_pair& pair, time_source source, bool allow_missing) {
  if (!pair.after) {
    return allow_missing ? nullptr : "is gone. If that is intended, pass --allow-missing";
  }
  const region& before = *pair.before->region;
  const region& after = *pair.after->region;
  // The GPU time decides for a region that had any.
  if (source == time_source::host) return before.gpu || after.host ? nullptr : "is untimed";
  if (has_become_untimed(before, after)) return "is untimed";
  return has_become_empty(before, after) ? "is empty: it runs no GPU work" : nullptr;
}

/// Joins the distinct values of `property` over the devices of `data`.
std::string format_devices(const profile& data, std::string device_profile::* property) {
  std::set<std::string> values;
  for (const device_profile& device : data.devices) values.insert(device.*property);
  return values.empty() ? "no GPU" : fmt::to_string(fmt::join(values, " and "));
}

}  // namespace

std::vector<std::string> find_comparison_errors(const profile& before, const profile& after,
                                                bool allow_missing) {
  std::vector<std::string> errors;
  if (after.partial) errors.push_back(fmt::format("The new run is partial: {}.", *after.partial));
  if (const auto lost_ranks = describe_lost_ranks(after)) {
    errors.push_back(fmt::format("The new run {}.", *lost_ranks));
  } else if (may_lack_highest_ranks(before, after)) {
    errors.push_back(fmt::format(
        "The new run has only {} of the old run's {} ranks, and does not record its job's size.",
        after.ranks->count, before.ranks->count));
  }
  if (has_lost_gpu(before, after)) {
    errors.emplace_back(after.ranks ? "A rank of the new run used no GPU."
                                    : "The new run used no GPU.");
    return errors;  // Every GPU region is untimed as a consequence.
  }

  const auto sum_outermost_time = [&](time_source source) {
    return sum_total_time(list_outermost_regions(before, source), source);
  };
  const duration gpu_total = sum_outermost_time(time_source::gpu);
  // The host time of an asynchronous program is only a small part of its run time.
  const duration run_total = std::max(gpu_total, sum_outermost_time(time_source::host));
  const std::vector<item_pair> pairs = match_items(before, after);
  for (const item_pair& pair : pairs) {
    if (!pair.before || pair.before->kernel != nullptr) continue;
    const region& region = *pair.before->region;
    for (const auto& [source, total] :
         {std::pair{time_source::gpu, gpu_total}, {time_source::host, run_total}}) {
      const duration time = get_total_time(region, source);
      if (time <= duration::zero() || time < min_required_share * total) continue;
      const char* problem = describe_lost_region(pair, source, allow_missing);
      if (problem == nullptr) continue;
      errors.push_back(fmt::format("Region \"{}\", which had {} of the old run's {}, {}.",
                                   fmt::join(region.path, "/"),
                                   support::format_percent(time / std::max(total, time)),
                                   source == time_source::gpu ? "GPU time" : "time", problem));
      break;
    }
  }
  if (std::ranges::none_of(pairs, has_common_time)) {
    errors.emplace_back("The runs have no timed region in common.");
  }
  return errors;
}

std::vector<std::string> find_comparison_caveats(const profile& before, const profile& after) {
  std::vector<std::string> caveats;
  const auto check_property = [&](const char* name, const auto& get_value) {
    if (get_value(before) == get_value(after)) return;
    caveats.push_back(
        fmt::format("The {} differs: {}, then {}.", name, get_value(before), get_value(after)));
  };
  check_property("device",
                 [](const profile& data) { return format_devices(data, &device_profile::name); });
  // Another machine's bus and CPU can change copy times and host times by 20%.
  if (caveats.empty() && !before.ranks && !after.ranks) {
    check_property("device UUID",
                   [](const profile& data) { return format_devices(data, &device_profile::uuid); });
  }
  check_property("clock", [](const profile& data) { return data.clock; });
  if (before.driver && after.driver) {
    check_property("CUDA driver", [](const profile& data) { return *data.driver; });
  }
  check_property("number of ranks",
                 [](const profile& data) { return data.ranks ? data.ranks->count : 1; });

  for (const auto& [run_name, data] : {std::pair{"old", &before}, {"new", &after}}) {
    for (const char* kind :
         {"gpu-fault", "no-gpu", "debug-build", "launch-blocking", "shared-gpu", "throttled"}) {
      if (!has_finding_of_kind(*data, kind)) continue;
      caveats.push_back(fmt::format("The {} run has a {} finding.", run_name, kind));
    }
  }
  if (before.partial)
    caveats.push_back(fmt::format("The old run is partial: {}.", *before.partial));
  if (const auto lost_ranks = describe_lost_ranks(before))
    caveats.push_back(fmt::format("The old run {}.", *lost_ranks));
  return caveats;
}

comparison_outcome decide_outcome(const std::vector<comparison>& comparisons,
                                  const std::vector<std::string>& errors) {
  const auto has_result = [&](comparison_result result) {
    return std::ranges::find(comparisons, result, &comparison::result) != comparisons.end();
  };
  if (has_result(comparison_result::failing)) return comparison_outcome::regressed;
  if (!errors.empty()) return comparison_outcome::incomparable;
  return has_result(comparison_result::slower) ? comparison_outcome::regressed
                                               : comparison_outcome::passed;
}

}  // namespace gputime::analysis
