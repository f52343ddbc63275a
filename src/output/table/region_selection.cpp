#include "output/table/region_selection.hpp"

#include "output/shares.hpp"
#include "output/table/operation_rows.hpp"

#include <algorithm>
#include <queue>

namespace gputime::output {
namespace {

struct region_candidate {
  duration largest_total;  ///< Of the region and its descendants.
  const analysis::profile_node* node;

  /// Of two equal candidates, the one that is earlier in the profile has the higher priority.
  bool operator<(const region_candidate& other) const {
    return largest_total != other.largest_total ? largest_total < other.largest_total
                                                : node > other.node;
  }
};

/// A child's total can exceed its parent's: for example, a host region can launch a long kernel.
duration find_largest_total(const analysis::profile_node& node, bool is_host_only) {
  const auto total = get_total(*node.region, get_displayed_domain(*node.region, is_host_only));
  duration largest_total = total ? total->value : duration{};
  for (const analysis::profile_node* child : node.children)
    largest_total = std::max(largest_total, find_largest_total(*child, is_host_only));
  return largest_total;
}

std::size_t count_region_rows(const analysis::profile_node& node) {
  return 1 + count_min_operation_rows(*node.region) + (compute_time_outside_children(node) ? 1 : 0);
}

}  // namespace

node_set select_largest_regions(const analysis::profile_tree& tree, const node_set& folded,
                                bool is_host_only, std::size_t max_row_count) {
  std::priority_queue<region_candidate> candidates;
  const auto add_candidates = [&](const std::vector<const analysis::profile_node*>& nodes) {
    for (const analysis::profile_node* node : nodes) {
      if (!folded.contains(node)) candidates.push({find_largest_total(*node, is_host_only), node});
    }
  };
  add_candidates(tree.get_roots());

  node_set selected;
  for (std::size_t row_count = 0; !candidates.empty();) {
    const analysis::profile_node* node = candidates.top().node;
    candidates.pop();
    row_count += count_region_rows(*node);
    if (row_count > max_row_count) break;
    selected.insert(node);
    add_candidates(node->children);
  }
  return selected;
}

}  // namespace gputime::output
