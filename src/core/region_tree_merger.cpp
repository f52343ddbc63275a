#include "core/region_tree_merger.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "model/aggregation.hpp"

namespace gputime::core {
namespace {

/// An upper bound on the number of regions that the descendants of `parent` become.
std::size_t count_listed_records(const region_node& parent) {
  std::size_t count = 0;
  for (const auto& child : parent.children) {
    const auto record_count = static_cast<std::size_t>(std::ranges::distance(child->records));
    count += std::max<std::size_t>(record_count, 1) + count_listed_records(*child);
  }
  return count;
}

}  // namespace

/// Returns the merged node of `source`, whose ancestors have just been mapped.
region_node& region_tree_merger::map_node(const region_node& source) {
  const bool is_overlapping = source.is_overlapping();
  region_node& parent =
      *parents_by_depth_.at(is_overlapping ? source.get_scope_depth() : source.depth - 1);
  const std::string_view name =
      parent.depth < max_depth ? std::string_view{source.name} : "(deeper regions)";
  region_node* merged = parent.find_child(name);
  if (merged == nullptr) merged = &parent.add_child(name, source.creation_order);
  merged->creation_order = std::min(merged->creation_order, source.creation_order);
  parents_by_depth_.at(source.depth) = is_overlapping ? &parent : merged;
  return *merged;
}

/// Returns how many skipped invocations it counted, since the thread may be skipping more.
std::uint64_t region_tree_merger::merge_record(const region_record& record,
                                               const region_node& source, region_node& destination,
                                               const thread_results& thread, bool is_taken) {
  const std::uint64_t skipped_count = record.get_skipped_count();
  const auto open = thread.open_by_record.find(&record);
  const bool is_open = open != thread.open_by_record.end();
  // Most records are empty after a reset.
  if (record.accumulator.empty() && skipped_count + record.deferred_count == 0 && !is_open)
    return 0;

  region_accumulator copy = record.accumulator;
  for (const thread_backend* backend : thread.backends) backend->add_deferred_results(record, copy);

  const std::uint64_t closed_count = copy.metrics.calls;
  const auto add_untimed = [&copy](untimed_cause cause, std::uint64_t count) {
    if (count == 0) return;
    copy.metrics.calls += count;
    copy.count_untimed(cause, count);
  };
  add_untimed(untimed_cause::skipped, skipped_count);
  // A later profile has the deferred invocations, if there is one.
  if (!is_taken || options_.counts_open_invocations) {
    add_untimed(untimed_cause::unfinished, record.deferred_count);
  }
  if (is_open && options_.counts_open_invocations) {
    add_untimed(untimed_cause::unfinished, open->second.uncounted_count);
    copy.metrics.open_calls = open->second.count;
    copy.metrics.open_host = open->second.host_duration;
  }
  // Only the closing of a measured invocation sets the kind.
  if (record.device != no_device && (closed_count == 0 || copy.metrics.calls > closed_count)) {
    model::merge_kind(copy.metrics.kind, region_kind::gpu);
  }
  if (destination.depth == 1) {
    copy.metrics.overlaps = false;
  } else if (source.is_overlapping() && record.device != no_device) {
    copy.metrics.overlaps = true;
  }

  // All levels past `max_depth` share one record, so their times would be counted more than once.
  const bool is_too_deep = destination.depth > max_depth;
  if (is_too_deep) {
    has_exceeded_depth_ = true;
    copy.discard_times(untimed_cause::too_deep);
  }
  region_accumulator& merged =
      destination.get_record(is_too_deep ? no_device : record.device).accumulator;
  // Several records of one thread merge into an overlapping region.
  copy.thread_count = merged.last_tree_number == tree_count_ ? 0 : 1;
  merged.merge(std::move(copy));
  merged.last_tree_number = tree_count_;
  return skipped_count;
}

void region_tree_merger::add_tree(const region_node& root, const thread_results& thread) {
  if (root.depth == 0) ++tree_count_;
  for (const auto& child : root.children) {
    region_node& destination = map_node(*child);
    for (const auto* records : {&child->records, &child->secondary_records}) {
      for (const region_record& record : *records) {
        merge_record(record, *child, destination, thread, false);
      }
    }
    add_tree(*child, thread);
  }
}

void region_tree_merger::take_tree(region_node& root, const thread_results& thread,
                                   bool frees_paths) {
  if (root.depth == 0) ++tree_count_;
  const auto take_child = [&](region_node& child) {
    region_node& destination = map_node(child);
    for (auto* records : {&child.records, &child.secondary_records}) {
      for (region_record& record : *records) {
        record.remove_reported_results(merge_record(record, child, destination, thread, true));
      }
    }
    child.secondary_records.clear();
    take_tree(child, thread, frees_paths);
  };
  if (frees_paths) return root.consume_children(take_child);
  for (const auto& child : root.children) take_child(*child);
}

region region_tree_merger::summarize_record(const region_record& record) const {
  const region_accumulator& accumulator = record.accumulator;
  region result = accumulator.summarize(options_.origin);
  if (record.device != no_device) result.device = record.device;
  result.overhead += static_cast<double>(accumulator.host.get_count()) *
                     options_.get_host_overhead(accumulator.metrics.kind);
  result.overhead /= static_cast<double>(std::max<std::uint64_t>(accumulator.thread_count, 1));
  return result;
}

void region_tree_merger::list_subtree(region_node& parent, std::vector<std::string>& path,
                                      std::vector<region>& regions) const {
  std::ranges::sort(parent.children, {}, &region_node::creation_order);
  parent.consume_children([&](region_node& child) {
    path.push_back(child.name);
    const std::size_t first_index = regions.size();
    child.records.sort(
        [](const region_record& a, const region_record& b) { return a.device < b.device; });
    const auto list_record = [&](const region_record& record) {
      regions.emplace_back(summarize_record(record)).path = path;
    };
    for (const region_record& record : child.records) {
      if (!record.accumulator.empty()) list_record(record);
    }
    // A region that is still open is listed only as the parent of its children.
    const bool is_placeholder = regions.size() == first_index;
    if (is_placeholder) {
      list_record(child.records.empty() ? child.get_record(no_device) : child.records.front());
      if (regions.back().device) regions.back().kind = region_kind::gpu;
    }
    list_subtree(child, path, regions);
    if (is_placeholder && regions.size() == first_index + 1) regions.pop_back();
    path.pop_back();
    child.records.clear();
  });
}

std::vector<region> region_tree_merger::list_regions() {
  std::vector<std::string> path;
  std::vector<region> regions;
  regions.reserve(count_listed_records(merged_root_));
  list_subtree(merged_root_, path, regions);
  return regions;
}

}  // namespace gputime::core
