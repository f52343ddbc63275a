#include "output/kernel_ranking.hpp"

#include "model/operations.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace gputime::output {

kernel_ranking rank_kernels(const profile& data) {
  kernel_ranking ranking;
  std::unordered_map<std::string_view, std::size_t> indices_by_name;
  for (const region& region : data.regions) {
    duration region_total{};
    for (const operation& kernel : region.operations) {
      if (kernel.kind != operation_kind::kernel) continue;
      const auto [entry, is_new] = indices_by_name.try_emplace(kernel.name, ranking.kernels.size());
      if (is_new) ranking.kernels.emplace_back().name = kernel.name;
      ranking.kernels[entry->second].add(kernel);
      region_total += kernel.total;
    }
    ranking.total += region_total;
    ranking.max_region_total = std::max(ranking.max_region_total, region_total);
  }
  model::sort_operations(ranking.kernels);
  return ranking;
}

}  // namespace gputime::output
