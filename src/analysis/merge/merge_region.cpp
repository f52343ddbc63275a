#include "analysis/merge/merge_region.hpp"

#include <gputime/error.hpp>

#include <algorithm>
#include <tuple>

#include "analysis/margin.hpp"
#include "model/histogram.hpp"
#include "model/metrics.hpp"
#include "model/operations.hpp"
#include "model/region_queries.hpp"
#include "model/slow_calls.hpp"

namespace gputime::analysis {
namespace {

/// Calls `merge_values` if both optionals have a value; otherwise keeps whichever value there is.
template <class T, class Merge>
void merge_optional(std::optional<T>& into, const std::optional<T>& more,
                    const Merge& merge_values) {
  if (into && more) merge_values(*into, *more);
  if (!into) into = more;
}

std::vector<bucket> merge_distributions(const std::vector<bucket>& a,
                                        const std::vector<bucket>& b) {
  std::vector<bucket> merged;
  merged.reserve(a.size() + b.size());
  auto next_in_b = b.begin();
  for (bucket entry : a) {
    while (next_in_b != b.end() && next_in_b->time < entry.time) merged.push_back(*next_in_b++);
    if (next_in_b != b.end() && next_in_b->time == entry.time) entry.calls += next_in_b++->calls;
    merged.push_back(entry);
  }
  merged.insert(merged.end(), next_in_b, b.end());
  return merged;
}

/// The number of calls that `stats.mean` averages. `timed_call_count` is the fallback for a saved
/// profile that has no distribution.
double get_mean_weight(const statistics& stats, std::uint64_t timed_call_count) {
  const std::uint64_t call_count =
      stats.distribution.empty() ? timed_call_count : model::count_calls(stats.distribution);
  return std::max(static_cast<double>(call_count), 1.0);
}

/// `into.min` and `into.max` must already be merged.
void merge_quantiles(statistics& into, const statistics& more) {
  statistics::flags& upper_bound = into.upper_bound;
  if (into.distribution.empty() || more.distribution.empty()) {
    // Without both distributions only a bound is known: a quantile of a mixture is at most the
    // larger of its components' quantiles.
    into.distribution.clear();
    into.median = std::max(into.median, more.median);
    into.p95 = std::max(into.p95, more.p95);
    upper_bound.median = upper_bound.p95 = true;
    return;
  }
  into.distribution = merge_distributions(into.distribution, more.distribution);
  into.median = model::compute_quantile(into.distribution, 0.5, into.min, into.max);
  into.p95 = model::compute_quantile(into.distribution, 0.95, into.min, into.max);
  upper_bound.median = upper_bound.median || more.upper_bound.median;
  upper_bound.p95 = upper_bound.p95 || more.upper_bound.p95;
}

void merge_declared_work(declared_work& into, const declared_work& more) {
  into = {into.amount + more.amount, into.calls + more.calls, into.time + more.time,
          into.upper_bound || more.upper_bound};
}

void merge_statistics(statistics& into, std::uint64_t into_call_count, const statistics& more,
                      std::uint64_t more_call_count) {
  statistics::flags& upper_bound = into.upper_bound;
  const double into_weight = get_mean_weight(into, into_call_count);
  const double more_weight = get_mean_weight(more, more_call_count);
  into.total += more.total;
  into.at_least += more.at_least;
  into.mean = (into.mean * into_weight + more.mean * more_weight) / (into_weight + more_weight);
  into.min = std::min(into.min, more.min);
  upper_bound.total = upper_bound.total || more.upper_bound.total;
  upper_bound.mean = upper_bound.mean || more.upper_bound.mean;
  upper_bound.min = upper_bound.min || more.upper_bound.min;
  if (more.max > into.max) {
    into.max = more.max;
    upper_bound.max = more.upper_bound.max;
  }
  if (more.first > into.first) {
    into.first = more.first;
    upper_bound.first = more.upper_bound.first;
  }
  merge_quantiles(into, more);
  for (const slow_call& call : more.slowest) model::insert_slow_call(into.slowest, call);
  merge_optional(into.bytes, more.bytes, merge_declared_work);
  merge_optional(into.flops, more.flops, merge_declared_work);
}

/// Merges the statistics and the estimated total of either the GPU times or the host times.
void merge_times(region& into, const region& more, std::optional<statistics> region::* stats,
                 std::optional<estimate> region::* estimated) {
  if (into.*estimated || more.*estimated) {
    // A region with no estimate skipped no calls, so its measured total is exact.
    const auto get_estimate = [&](const region& source) {
      const duration measured_total = source.*stats ? (source.*stats)->total : duration{};
      return (source.*estimated).value_or(estimate{measured_total, {}});
    };
    const estimate a = get_estimate(into);
    const estimate b = get_estimate(more);
    into.*estimated = {a.total + b.total, combine_margins(a.margin, b.margin)};
  }
  merge_optional(into.*stats, more.*stats, [&](statistics& a, const statistics& b) {
    merge_statistics(a, model::get_timed_call_count(into), b, model::get_timed_call_count(more));
  });
}

void merge_rank_spread(rank_spread& into, const rank_spread& more) {
  const auto into_weight = static_cast<double>(into.ranks);
  const auto more_weight = static_cast<double>(more.ranks);
  into.mean = (into.mean * into_weight + more.mean * more_weight) / (into_weight + more_weight);
  into.ranks += more.ranks;
  into.upper_bound = into.upper_bound || more.upper_bound;
  // In both comparisons the lower-numbered rank wins a tie.
  if (std::tie(more.min.total, more.min.rank) < std::tie(into.min.total, into.min.rank)) {
    into.min = more.min;
  }
  if (std::tie(more.max.total, into.max.rank) > std::tie(into.max.total, more.max.rank)) {
    into.max = more.max;
  }
}

void merge_region_ranks(region_ranks& into, const region_ranks& more) {
  into.count += more.count;
  merge_optional(into.gpu, more.gpu, merge_rank_spread);
  merge_optional(into.host, more.host, merge_rank_spread);
}

/// A region that has GPU times but no device ran on several GPU models.
void merge_device(region& into, const region& more) {
  if (!into.device && !into.gpu) {
    into.device = more.device;
  } else if ((more.device || more.gpu) && into.device != more.device) {
    into.device.reset();
  }
}

/// Keeps the tag of the slowest call, by GPU time if either region has any.
void merge_slowest_tag(region& into, const region& more) {
  const bool on_gpu = into.gpu || more.gpu;
  const auto get_max_time = [on_gpu](const region& source) {
    const std::optional<statistics>& stats = on_gpu ? source.gpu : source.host;
    return stats ? std::optional{stats->max} : std::nullopt;
  };
  if (get_max_time(more) > get_max_time(into)) into.slowest_tag = more.slowest_tag;
}

}  // namespace

void prepare_region_for_merge(region& region, int rank) {
  for (std::optional<statistics>* optional_stats : {&region.gpu, &region.host}) {
    if (!*optional_stats) continue;
    statistics& stats = **optional_stats;
    // A region's only call is its median, so it counts towards the median over the ranks.
    if (stats.distribution.empty() && region.calls > 0 && stats.first == stats.total) {
      stats.distribution = {{model::get_bucket_midpoint(model::get_bucket_index(stats.total)), 1}};
    }
    for (slow_call& call : stats.slowest) call.rank = rank;
  }
}

void merge_region(region& into, const region& more) {
  if (into.calls + more.calls < more.calls) {
    throw error{"gputime: too many calls to merge: a region's call count overflows 64 bits"};
  }

  // The order matters: the first two read the unmerged statistics, and `merge_times` reads the
  // unmerged call counts.
  merge_slowest_tag(into, more);
  merge_device(into, more);
  merge_times(into, more, &region::gpu, &region::estimated_gpu);
  merge_times(into, more, &region::host, &region::estimated_host);
  model::merge_metrics(into, more);
  model::merge_operations(into.operations, more.operations);
  merge_optional(into.ranks, more.ranks, merge_region_ranks);
}

}  // namespace gputime::analysis
