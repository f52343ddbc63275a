#include "output/range_folding.hpp"

#include "model/backend_queries.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace gputime::output {
namespace {

/// A library's range is listed if it is among this many largest, and has this share of the run.
constexpr std::size_t max_library_range_count = 5;
constexpr double min_wall_time_fraction = 0.01;
/// More ranges than this with no GPU work have generated names, even if they are the program's.
constexpr std::size_t max_program_range_count = 100;
/// Hiding fewer ranges than this does not make a report more readable.
constexpr std::size_t min_folded_count = 10;

/// A range that is still open has no host time of its own in a snapshot, but its children have.
duration find_largest_host_time(const analysis::profile_node& node) {
  const region& region = *node.region;
  if (region.host) return region.host->total + region.open_host;
  duration largest_time = region.open_host;
  for (const analysis::profile_node* child : node.children)
    largest_time = std::max(largest_time, find_largest_host_time(*child));
  return largest_time;
}

}  // namespace

node_set select_folded_ranges(const profile& data, const analysis::profile_tree& tree) {
  if (!model::was_injected(data)) return {};

  node_set folded;
  // The folded ranges whose parents are listed. Equal times keep their order.
  std::multimap<duration, const analysis::profile_node*, std::greater<>> candidates;
  for (const analysis::profile_node& node : tree.get_nodes()) {
    if (node.may_have_gpu_work) continue;
    folded.insert(&node);
    if (node.parent_node == nullptr || node.parent_node->may_have_gpu_work)
      candidates.emplace(find_largest_host_time(node), &node);
  }

  std::size_t library_range_count = 0;
  std::size_t program_range_count = 0;
  while (!candidates.empty()) {
    const auto [host_time, node] = *candidates.begin();
    candidates.erase(candidates.begin());
    const bool is_listed = node->is_library_host_range
                               ? host_time >= min_wall_time_fraction * data.wall &&
                                     library_range_count++ < max_library_range_count
                               : program_range_count++ < max_program_range_count;
    if (!is_listed) continue;
    folded.erase(node);
    for (const analysis::profile_node* child : node->children)
      candidates.emplace(find_largest_host_time(*child), child);
  }
  if (folded.size() < min_folded_count) folded.clear();
  return folded;
}

}  // namespace gputime::output
