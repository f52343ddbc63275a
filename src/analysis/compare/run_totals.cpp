#include "analysis/compare/run_totals.hpp"

#include <algorithm>

#include "analysis/profile_tree.hpp"

namespace gputime::analysis {
namespace {

duration get_slowest_rank_total(const region& region, time_source source) {
  if (!region.ranks) return get_total_time(region, source);
  const auto& spread = source == time_source::gpu ? region.ranks->gpu : region.ranks->host;
  return spread ? spread->max.total : get_total_time(region, source) / get_rank_count(region);
}

}  // namespace

std::vector<const region*> list_outermost_regions(const profile& data, time_source source) {
  const profile_tree tree{data};
  std::vector<const region*> regions;
  std::vector<const profile_node*> pending = tree.get_roots();
  while (!pending.empty()) {
    const profile_node& node = *pending.back();
    pending.pop_back();
    if (get_statistics(*node.region, source)) {
      regions.push_back(node.region);
    } else {
      pending.insert(pending.end(), node.children.begin(), node.children.end());
    }
  }
  return regions;
}

duration sum_total_time(std::span<const region* const> regions, time_source source) {
  duration total{};
  for (const region* entry : regions) total += get_total_time(*entry, source);
  return total;
}

rank_total_bounds sum_busiest_rank_time(std::span<const region* const> regions,
                                        time_source source) {
  rank_total_bounds bounds;
  double rank_count = 1;
  for (const region* entry : regions) {
    const duration total = get_slowest_rank_total(*entry, source);
    bounds = {std::max(bounds.lower, total), bounds.upper + total};
    rank_count = std::max(rank_count, get_rank_count(*entry));
  }
  bounds.lower = std::max(bounds.lower, sum_total_time(regions, source) / rank_count);
  return bounds;
}

}  // namespace gputime::analysis
