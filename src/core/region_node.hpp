#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <forward_list>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/limits.hpp"
#include "core/nvtx_domain.hpp"
#include "core/region_record.hpp"

namespace gputime::core {

/// One path in a thread's tree of regions. That thread may read the tree without its lock, and
/// holds the lock to change the children, the records or their accumulators.
class region_node {
 public:
  region_node() = default;
  region_node(std::string_view region_name, region_node& parent_node, std::uint64_t sequence_number)
      : name{region_name},
        parent{&parent_node},
        depth{parent_node.depth + 1},
        creation_order{sequence_number} {}

  [[nodiscard]] region_node* find_child(std::string_view child_name) const noexcept {
    if (children_by_name_) {
      const auto entry = children_by_name_->find(child_name);
      return entry == children_by_name_->end() ? nullptr : entry->second;
    }
    for (const auto& child : children) {
      if (are_names_equal(child->name, child_name)) return child.get();
    }
    return nullptr;
  }

  region_node& add_child(std::string_view child_name, std::uint64_t sequence_number);

  [[nodiscard]] region_record* find_record(int device) noexcept { return find_in(records, device); }
  region_record& get_record(int device) { return find_or_add(records, device); }
  region_record& get_secondary_record(int device) { return find_or_add(secondary_records, device); }

  /// Discards the results of closed invocations, here and in all descendants.
  void reset_subtree();

  // These two need the lock, and the tree's thread must not be reading the tree.

  /// Calls `visitor` on each child, and then destroys that child if it has no children, no results
  /// and no references.
  void consume_children(const std::function<void(region_node&)>& visitor);
  void remove_unused_descendants();

  // Any thread may call these four, without the lock.

  /// An invocation has outlived the one that enclosed it, or has ended on another thread, so the
  /// nesting was accidental. A profile lists this region, and those that opened inside it, as
  /// children of its ancestor at `scope_depth`. Ancestors of the same name overlap too.
  void mark_overlapping(std::size_t scope_depth) noexcept;
  [[nodiscard]] bool is_overlapping() const noexcept { return get_scope_depth() != no_scope; }
  /// The ancestor under which a profile lists it.
  [[nodiscard]] region_node& get_listed_parent() const noexcept;
  /// Valid if `is_overlapping`.
  [[nodiscard]] std::size_t get_scope_depth() const noexcept {
    return scope_depth_.load(std::memory_order_relaxed);
  }

  const std::string name;
  region_node* const parent = nullptr;
  const std::size_t depth = 0;
  std::uint64_t creation_order = 0;  ///< Among the paths of all threads.
  nvtx_string nvtx_name = nullptr;
  std::vector<std::unique_ptr<region_node>> children;
  std::forward_list<region_record> records;  ///< One for each device.
  /// For the further devices of invocations that used several. A backend adds them from another
  /// thread, so every access needs the lock.
  std::forward_list<region_record> secondary_records;
  /// An invocation has ended before one that opened inside it.
  std::atomic<bool> ends_out_of_order{false};
  bool is_open = false;  ///< Set only while unused paths are being freed.

  // Only the tree's own thread uses these.
  int pending_error = 0;  ///< The `cudaError_t` that the last invocation failed with and left set.
  region_record* last_record = nullptr;
  const void* last_stream = nullptr;

 private:
  using child_index = std::unordered_map<std::string_view, region_node*>;

  static constexpr std::uint8_t no_scope = 255;
  static_assert(max_depth < no_scope);

  [[nodiscard]] bool is_unused() const noexcept;
  void build_child_index();

  /// `a == b` without the call to `memcmp`, which is a quarter of a skipped invocation's cost.
  static bool are_names_equal(std::string_view a, std::string_view b) noexcept {
    constexpr std::size_t word_size = 8;
    if (a.size() != b.size()) return false;
    std::size_t i = 0;
    while (i + word_size <= a.size() && std::memcmp(&a[i], &b[i], word_size) == 0) i += word_size;
    while (i < a.size() && a[i] == b[i]) ++i;
    return i == a.size();
  }

  static region_record* find_in(std::forward_list<region_record>& list, int device) noexcept {
    for (region_record& record : list) {
      if (record.device == device) return &record;
    }
    return nullptr;
  }
  static region_record& find_or_add(std::forward_list<region_record>& list, int device) {
    region_record* const record = find_in(list, device);
    return record != nullptr ? *record : list.emplace_front(device);
  }

  std::atomic<std::uint8_t> scope_depth_{no_scope};
  std::unique_ptr<child_index> children_by_name_;
};

}  // namespace gputime::core
