#pragma once

#include <gputime/profile.hpp>

#include <vector>

#include "analysis/profile_node.hpp"
#include "model/region_queries.hpp"

namespace gputime::analysis {

/// Tests whether a significant part of a region's time is known to be GPU work. CUDA events cannot
/// distinguish CPU work from a wait for the region's own kernel, so neither counts.
///
/// @param node The region to test.
/// @return Whether its `gpu_time_lower_bound` exceeds both 1% of its GPU total and the timer noise.
bool has_confirmed_gpu_work(const profile_node& node);

/// The regions of a profile as a tree. A region's parent is the region with the parent path on the
/// same device; failing that, the one with no device; failing that, the first with that path.
class profile_tree {
 public:
  /// @param data The profile, which must outlive the tree.
  explicit profile_tree(const profile& data);
  profile_tree(const profile_tree&) = delete;
  profile_tree& operator=(const profile_tree&) = delete;

  /// @return Every node, in the order of `profile::regions`.
  [[nodiscard]] const std::vector<profile_node>& get_nodes() const { return nodes_; }

  /// @return The nodes that have no parent.
  [[nodiscard]] const std::vector<const profile_node*>& get_roots() const { return roots_; }

 private:
  std::vector<profile_node> nodes_;
  std::vector<const profile_node*> roots_;
};

}  // namespace gputime::analysis
