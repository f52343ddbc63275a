#include "analysis/findings/analysis_context.hpp"

#include <algorithm>
#include <set>

namespace gputime::analysis {

analysis_context::analysis_context(const profile& source) : data{source}, tree{source} {
  for (const profile_node* root : tree.get_roots()) {
    gpu_time_lower_bound += root->gpu_time_lower_bound;
  }
  std::set<const device_profile*> devices;
  for (const profile_node& node : tree.get_nodes()) {
    const std::optional<statistics>& stats = node.region->gpu;
    if (!stats) continue;
    if (node.children.empty()) {
      longest_gpu_call =
          std::max({longest_gpu_call, stats->max, stats->first.value_or(duration{})});
    }
    if (node.device != nullptr) devices.insert(node.device);
  }
  timed_devices.assign(devices.begin(), devices.end());
}

}  // namespace gputime::analysis
