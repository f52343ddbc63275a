#include "analysis/warm_up.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <vector>

#include "model/region_queries.hpp"

namespace gputime::analysis {
namespace {

/// A warm-up call takes this many times as long as the slow calls of the steady state.
constexpr double warm_up_ratio = 2;
/// A region's own warm-up is ignored below either of these, as it then hardly changes a share.
constexpr duration min_warm_up = std::chrono::microseconds{200};
constexpr double min_warm_up_fraction = 0.05;

/// The members that hold either a region's GPU times or its host times.
struct domain_members {
  std::optional<statistics> region::* times;
  std::optional<estimate> region::* estimated;
  warm_up_time profile_node::* warm_up;

  [[nodiscard]] bool is_gpu() const { return times == &region::gpu; }
};

struct part_sums {
  duration total{};
  duration warm_up{};
};

/// Whether the time of `node` is contained in that of its parent.
bool is_contained_in_parent(const profile_node& node, const domain_members& domain) {
  const region* parent = node.parent;
  const region& region = *node.region;
  if (parent == nullptr || node.is_parent_ambiguous || region.overlaps) return false;
  if (region.kind == region_kind::graph && parent->kind != region_kind::graph) return false;
  return !domain.is_gpu() || !region.device || !parent->device || region.device == parent->device;
}

/// Unlike `times.max`, this excludes the first call of every thread.
duration get_slowest_later_call(const statistics& times) {
  return times.slowest.empty() ? times.max : times.slowest.front().time;
}

bool is_entirely_warm_up(const statistics& times, duration max_steady_call) {
  return std::min(times.min, times.first.value_or(times.min)) > max_steady_call;
}

/// `times.first` is only the slowest first call of a merged region, but `times.mean` excludes all.
duration get_first_call_excess(const region& region, const statistics& times, bool is_gpu) {
  if (!region.ranks) return *times.first - times.median;
  const std::uint64_t call_count =
      is_gpu ? model::get_timed_call_count(region)
             : region.calls - model::get_untimed_call_count(region, untimed_cause::skipped);
  return std::max(times.total - times.mean * static_cast<double>(call_count), duration{});
}

/// Finds the warm-up that a region's own call times show.
///
/// @param inherited_limit The `max_steady_call` of the enclosing region.
warm_up_time find_slow_first_calls(const region& region, const domain_members& domain,
                                   duration inherited_limit) {
  const std::optional<statistics>& times = region.*domain.times;
  if (!times || region.kind == region_kind::loose) return {.max_steady_call = inherited_limit};
  // Such a region has no steady state, so its parts are compared with its whole time.
  if (is_entirely_warm_up(*times, inherited_limit)) return {.total = times->total};

  const bool has_steady_state = region.calls >= 3;
  const duration slowest_later_call = get_slowest_later_call(*times);
  const auto limit_by = [&](duration steady_call) {
    return has_steady_state ? std::min(inherited_limit, warm_up_ratio * steady_call)
                            : inherited_limit;
  };
  duration excess{};
  if (times->first > limit_by(std::min(times->p95, slowest_later_call))) {
    excess = get_first_call_excess(region, *times, domain.is_gpu());
  }
  // These are other threads' first calls, or calls inside an enclosing region's first call.
  const duration limit = limit_by(slowest_later_call);
  for (const bucket& entry : times->distribution | std::views::reverse) {
    if (entry.time <= std::max(limit, times->median)) break;
    excess += (entry.time - times->median) * static_cast<double>(entry.calls);
  }
  if (excess < std::max(min_warm_up, min_warm_up_fraction * times->total))
    return {.max_steady_call = inherited_limit};
  return {.total = std::min(excess, times->total), .max_steady_call = limit};
}

/// Completes `warm_up`, which so far has only the region's own slow calls.
void add_parts(warm_up_time& warm_up, duration region_total, const part_sums& parts) {
  const duration parts_warm_up = std::min(parts.warm_up, region_total);
  if (warm_up.total >= region_total) {
    warm_up.excluded_from_base = parts_warm_up;
    return;
  }
  warm_up.total = std::max(warm_up.total, parts_warm_up);
  const duration max_excluded = std::max(region_total - (parts.total - parts.warm_up), duration{});
  warm_up.excluded_from_base = std::max(std::min(warm_up.total, max_excluded), parts_warm_up);
  warm_up.outside_parts = warm_up.excluded_from_base - parts_warm_up;
  warm_up.is_approximate =
      warm_up.total - warm_up.excluded_from_base > 0.05 * (region_total - warm_up.total);
}

void compute_domain_warm_up(std::span<profile_node> nodes, const domain_members& domain) {
  for (profile_node& node : nodes) {
    const duration inherited_limit = is_contained_in_parent(node, domain)
                                         ? (node.parent_node->*domain.warm_up).max_steady_call
                                         : duration::max();
    node.*domain.warm_up = find_slow_first_calls(*node.region, domain, inherited_limit);
  }

  std::vector<part_sums> sums_by_node(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    profile_node& node = nodes[i];
    const region& region = *node.region;
    // A region with no time of its own, such as a host region, passes its parts on to its parent.
    part_sums sums = sums_by_node[i];
    if (const std::optional<statistics>& times = region.*domain.times) {
      if (domain.is_gpu()) {
        for (const operation& gpu_operation : region.operations) {
          sums.total += gpu_operation.total;
          sums.warm_up += compute_operation_warm_up(gpu_operation, node);
        }
      }
      const std::optional<estimate>& estimated = region.*domain.estimated;
      const duration total = estimated ? estimated->total : times->total;
      add_parts(node.*domain.warm_up, total, sums);
      sums = {total, (node.*domain.warm_up).total};
    }
    if (!is_contained_in_parent(node, domain)) continue;
    part_sums& parent_sums = sums_by_node[static_cast<std::size_t>(node.parent_node - &nodes[0])];
    parent_sums.total += sums.total;
    parent_sums.warm_up += sums.warm_up;
  }
}

}  // namespace

void compute_warm_up(std::span<profile_node> nodes) {
  compute_domain_warm_up(nodes, {&region::gpu, &region::estimated_gpu, &profile_node::gpu_warm_up});
  compute_domain_warm_up(nodes,
                         {&region::host, &region::estimated_host, &profile_node::host_warm_up});
}

duration compute_operation_warm_up(const operation& gpu_operation, const profile_node& node) {
  const duration limit = node.gpu_warm_up.max_steady_call;
  if (gpu_operation.max <= limit) return {};
  if (gpu_operation.min > limit || gpu_operation.calls < 2) return gpu_operation.total;
  const duration mean_of_others =
      (gpu_operation.total - gpu_operation.max) / static_cast<double>(gpu_operation.calls - 1);
  return std::max(std::min(gpu_operation.max - mean_of_others, gpu_operation.total), duration{});
}

}  // namespace gputime::analysis
