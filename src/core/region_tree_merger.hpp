#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/profile.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/limits.hpp"
#include "core/region_node.hpp"
#include "core/thread_backend.hpp"

namespace gputime::core {

/// The invocations of one record that are still open.
struct open_invocations {
  std::uint64_t count = 0;
  std::uint64_t uncounted_count = 0;  ///< Those that are not yet among the record's calls.
  duration host_duration{};           ///< Their total so far.
};

/// What a thread's tree lacks.
struct thread_results {
  std::span<thread_backend* const> backends;
  std::unordered_map<const region_record*, open_invocations> open_by_record;
};

/// Merges the threads' region trees into the regions of a profile.
class region_tree_merger {
 public:
  struct options {
    detail::host_time origin;              ///< Start and end times are relative to this.
    bool counts_open_invocations = false;  ///< As untimed, with the cause `unfinished`.
    /// The host cost of one invocation of a region of that kind, where that is all its overhead;
    /// otherwise zero, and its backend reports the overhead.
    std::function<duration(region_kind)> get_host_overhead;
  };

  explicit region_tree_merger(options chosen) : options_{std::move(chosen)} {}

  /// Copies the results under `root`. Hold the lock of its thread.
  void add_tree(const region_node& root, const thread_results& thread = {});

  /// Moves them instead. With `frees_paths`, see `region_node::consume_children`.
  void take_tree(region_node& root, const thread_results& thread = {}, bool frees_paths = false);

  /// Whether some region is listed under "(deeper regions)".
  [[nodiscard]] bool has_exceeded_depth() const noexcept { return has_exceeded_depth_; }

  /// Depth first, with siblings in the order of their first invocations. It consumes the results.
  [[nodiscard]] std::vector<region> list_regions();

 private:
  region_node& map_node(const region_node& source);
  std::uint64_t merge_record(const region_record& record, const region_node& source,
                             region_node& destination, const thread_results& thread, bool is_taken);
  void list_subtree(region_node& parent, std::vector<std::string>& path,
                    std::vector<region>& regions) const;
  [[nodiscard]] region summarize_record(const region_record& record) const;

  options options_;
  region_node merged_root_;
  /// For each ancestor of the node being merged, by depth, the parent in a profile of its children.
  std::array<region_node*, max_depth + 2> parents_by_depth_{&merged_root_};
  std::uint32_t tree_count_ = 0;
  bool has_exceeded_depth_ = false;
};

}  // namespace gputime::core
