#include "core/region_node.hpp"

#include <malloc.h>

#include <algorithm>
#include <utility>

namespace gputime::core {
namespace {

/// glibc keeps small blocks resident after they are freed, so without this a large tree would add
/// to the memory of the profile that replaces it.
void trim_heap_periodically() noexcept {
#ifdef __GLIBC__
  constexpr unsigned nodes_per_trim = 16'384;
  static thread_local unsigned freed_node_count = 0;
  if (++freed_node_count % nodes_per_trim == 0) malloc_trim(0);
#endif
}

}  // namespace

region_node& region_node::add_child(std::string_view child_name, std::uint64_t sequence_number) {
  region_node& added =
      *children.emplace_back(std::make_unique<region_node>(child_name, *this, sequence_number));
  if (children_by_name_) {
    children_by_name_->emplace(added.name, &added);
  } else {
    build_child_index();
  }
  return added;
}

void region_node::build_child_index() {
  constexpr std::size_t max_linear_search = 8;  // Comparing this many names beats hashing one.
  if (children.size() <= max_linear_search) return;
  auto index = std::make_unique<child_index>();
  for (const auto& child : children) index->emplace(child->name, child.get());
  children_by_name_ = std::move(index);
}

void region_node::reset_subtree() {
  for (region_record& record : records) record.reset();
  secondary_records.clear();
  for (const auto& child : children) child->reset_subtree();
}

bool region_node::is_unused() const noexcept {
  return !is_open && children.empty() && secondary_records.empty() &&
         std::ranges::all_of(records, &region_record::is_unused);
}

void region_node::consume_children(const std::function<void(region_node&)>& visitor) {
  children_by_name_.reset();
  try {
    for (auto& child : children) {
      visitor(*child);
      if (!child->is_unused()) continue;
      child.reset();
      trim_heap_periodically();
    }
  } catch (...) {
    std::erase(children, nullptr);
    throw;
  }
  std::erase(children, nullptr);
  children.shrink_to_fit();
  build_child_index();
}

void region_node::remove_unused_descendants() {
  consume_children(&region_node::remove_unused_descendants);
}

void region_node::mark_overlapping(std::size_t scope_depth) noexcept {
  scope_depth = std::min(scope_depth, depth - 1);
  if (scope_depth >= get_scope_depth()) return;
  scope_depth_ = static_cast<std::uint8_t>(scope_depth);
  for (region_node* ancestor = parent; ancestor->depth > 0; ancestor = ancestor->parent) {
    if (!ancestor->is_overlapping() && ancestor->name == name) {
      ancestor->scope_depth_ = static_cast<std::uint8_t>(ancestor->depth - 1);
    }
  }
}

region_node& region_node::get_listed_parent() const noexcept {
  std::size_t max_parent_depth = get_scope_depth();
  region_node* ancestor = parent;
  for (; ancestor->depth > max_parent_depth || ancestor->is_overlapping();
       ancestor = ancestor->parent) {
    if (ancestor->depth <= max_parent_depth) max_parent_depth = ancestor->get_scope_depth();
  }
  return *ancestor;
}

}  // namespace gputime::core
