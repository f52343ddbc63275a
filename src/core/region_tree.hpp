#pragma once

#include <string_view>

#include "core/nvtx_domain.hpp"
#include "core/region_node.hpp"
#include "core/shared_state.hpp"
#include "support/spin_lock.hpp"

namespace gputime::core {

/// One thread's region paths, kept within the limits on their count and names. The getters
/// add what is missing, and take the thread's lock only then.
class region_tree {
 public:
  region_tree(shared_state& shared, support::spin_lock& lock, nvtx_domain nvtx)
      : shared_{shared}, lock_{lock}, nvtx_{nvtx} {}

  region_node& get_child(region_node& parent, std::string_view name) {
    region_node* const child = parent.find_child(name);
    return child != nullptr ? *child : add_child_within_limits(parent, name);
  }

  region_record& get_record(region_node& node, int device);

  [[nodiscard]] region_node& get_root() noexcept { return root_; }

 private:
  region_node& add_child_within_limits(region_node& parent, std::string_view name);

  shared_state& shared_;
  support::spin_lock& lock_;
  nvtx_domain nvtx_;
  region_node root_;
};

}  // namespace gputime::core
