#include "analysis/compare/matching.hpp"

#include <compare>
#include <map>
#include <ranges>
#include <utility>

#include "analysis/compare/noise.hpp"
#include "analysis/profile_tree.hpp"
#include "model/region_queries.hpp"

namespace gputime::analysis {
namespace {

/// Identifies a region or a kernel in both runs.
struct item_key {
  std::vector<std::string> path;
  /// The index in `profile::devices`, not the ordinal, so that a run on another GPU still matches.
  std::ptrdiff_t device_index = 0;
  bool is_kernel = false;

  auto operator<=>(const item_key&) const = default;
};

item_key make_item_key(const comparison_item& item, const profile& data) {
  const device_profile* device = model::find_device(*item.region, data);
  return {item.get_path(),
          device != nullptr ? device - data.devices.data() : item.region->device.value_or(0),
          item.kernel != nullptr};
}

/// @return One item for each element of `data.regions`, at the same index.
std::vector<comparison_item> make_region_items(const profile& data) {
  std::vector<comparison_item> items(data.regions.size());
  const profile_tree tree{data};
  // Children follow their parents, so the reverse order visits them first.
  for (const profile_node& node : tree.get_nodes() | std::views::reverse) {
    comparison_item& item = items[node.region - data.regions.data()];
    item.region = node.region;
    for (const operation& operation : node.region->operations) {
      if (operation.kind == operation_kind::copy && operation.name.contains("pageable")) {
        item.pageable_copy_time += operation.total;
      }
      if (operation.calls < min_calls_for_variance) item.rare_operation_time += operation.total;
    }
    if (node.parent == nullptr) continue;
    comparison_item& parent = items[node.parent - data.regions.data()];
    parent.pageable_copy_time += item.pageable_copy_time;
    parent.rare_operation_time += item.rare_operation_time;
  }
  return items;
}

std::vector<comparison_item> list_items(const profile& data) {
  std::vector<comparison_item> items;
  for (const comparison_item& item : make_region_items(data)) {
    if (item.region->calls == 0) continue;
    // The calls of a loose region are unrelated operations, so their median is meaningless.
    if (item.region->kind != region_kind::loose) items.push_back(item);
    for (const operation& operation : item.region->operations) {
      if (operation.kind == operation_kind::kernel) items.push_back({item.region, &operation});
    }
  }
  return items;
}

}  // namespace

std::vector<std::string> comparison_item::get_path() const {
  std::vector<std::string> path = region->path;
  if (kernel != nullptr) path.push_back(kernel->name);
  return path;
}

std::vector<item_pair> match_items(const profile& before, const profile& after) {
  std::multimap<item_key, comparison_item> unmatched;
  for (const comparison_item& item : list_items(before)) {
    unmatched.emplace(make_item_key(item, before), item);
  }

  std::vector<item_pair> pairs;
  for (const comparison_item& item : list_items(after)) {
    const item_key key = make_item_key(item, after);
    pairs.push_back({std::nullopt, item});
    if (const auto match = unmatched.lower_bound(key);
        match != unmatched.end() && match->first == key) {
      pairs.back().before = match->second;
      unmatched.erase(match);
    }
  }
  for (const auto& [key, item] : unmatched) pairs.push_back({item, std::nullopt});
  return pairs;
}

}  // namespace gputime::analysis
