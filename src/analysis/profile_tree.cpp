#include "analysis/profile_tree.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "analysis/warm_up.hpp"
#include "model/backend_queries.hpp"

namespace gputime::analysis {
namespace {

/// The regions that have one path, on any device.
struct path_entry {
  path_entry* parent = nullptr;
  bool has_children = false;
  std::vector<profile_node*> nodes;
};

/// A trie of paths in one hash table. The table is sized up front because rehashing a large one
/// causes a cache miss for every entry.
class path_trie {
 public:
  explicit path_trie(std::size_t expected_path_count) { entries_.reserve(expected_path_count); }

  path_entry& find_or_insert(const std::vector<std::string>& path) {
    path_entry* entry = &root_;
    for (const std::string& name : path) {
      entry->has_children = true;
      entry = &entries_.try_emplace({entry, name}, entry).first->second;
    }
    return *entry;
  }

 private:
  using parent_and_name = std::pair<const path_entry*, std::string_view>;

  struct key_hash {
    std::size_t operator()(const parent_and_name& key) const {
      return std::hash<const path_entry*>{}(key.first) ^ std::hash<std::string_view>{}(key.second);
    }
  };

  path_entry root_;
  std::unordered_map<parent_and_name, path_entry, key_hash> entries_;
};

profile_node& select_parent(const std::vector<profile_node*>& candidates, const region& child) {
  const auto get_distance = [&](const profile_node* candidate) {
    if (candidate->region->device == child.device) return 0;
    return candidate->region->device ? 2 : 1;
  };
  return **std::ranges::min_element(candidates, {}, get_distance);
}

bool may_have_own_gpu_work(const region& region) {
  return !region.operations.empty() || region.failed > 0 ||
         (region.gpu && region.gpu->total > duration::zero()) ||
         (region.kind != region_kind::host && region.untimed > 0);
}

/// Parents precede their children in `nodes`.
void mark_library_host_ranges(std::vector<profile_node>& nodes) {
  for (profile_node& node : nodes) {
    const std::vector<std::string>& path = node.region->path;
    const bool is_in_library =
        (!path.empty() && path.back().contains(':')) ||
        (node.parent_node != nullptr && node.parent_node->is_library_host_range);
    node.is_library_host_range = is_in_library && !node.may_have_gpu_work;
  }
}

}  // namespace

bool has_confirmed_gpu_work(const profile_node& node) {
  constexpr duration noise_per_call{250};
  const region& region = *node.region;
  if (!region.gpu) return node.gpu_time_lower_bound > duration::zero();
  const duration noise = noise_per_call * static_cast<double>(model::get_timed_call_count(region));
  return node.gpu_time_lower_bound > std::max(0.01 * region.gpu->total, noise);
}

profile_tree::profile_tree(const profile& data) : nodes_(data.regions.size()) {
  path_trie paths{nodes_.size()};
  std::vector<const path_entry*> node_paths(nodes_.size());
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    nodes_[i].region = &data.regions[i];
    nodes_[i].device = model::find_device(data.regions[i], data);
    path_entry& entry = paths.find_or_insert(data.regions[i].path);
    entry.nodes.push_back(&nodes_[i]);
    node_paths[i] = &entry;
  }

  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const region& region = data.regions[i];
    const path_entry* parent_path = node_paths[i]->parent;
    if (parent_path == nullptr || parent_path->nodes.empty()) {
      roots_.push_back(&nodes_[i]);
      continue;
    }
    profile_node& parent = select_parent(parent_path->nodes, region);
    const bool is_on_other_device = region.device != parent.region->device;
    parent.children.push_back(&nodes_[i]);
    nodes_[i].parent = parent.region;
    nodes_[i].parent_node = &parent;
    nodes_[i].is_parent_ambiguous = parent_path->nodes.size() > 1 && is_on_other_device;
    const bool is_indirect =
        region.kind == region_kind::host ? node_paths[i]->has_children : is_on_other_device;
    for (profile_node* candidate : parent_path->nodes) {
      candidate->has_indirect_gpu_work |= is_indirect;
    }
  }

  // Children follow their parents, so the reverse order visits them first.
  for (profile_node& node : nodes_ | std::views::reverse) {
    duration& lower_bound = node.gpu_time_lower_bound;
    node.may_have_gpu_work = may_have_own_gpu_work(*node.region);
    for (const profile_node* child : node.children) {
      lower_bound += child->gpu_time_lower_bound;
      node.may_have_gpu_work |= child->may_have_gpu_work;
    }
    if (node.region->gpu) lower_bound = std::max(lower_bound, node.region->gpu->at_least);
  }
  if (model::was_injected(data)) mark_library_host_ranges(nodes_);
  compute_warm_up(nodes_);
}

}  // namespace gputime::analysis
