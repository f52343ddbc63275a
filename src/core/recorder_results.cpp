// The functions of `thread_recorder` with which any thread reads or discards its results.
#include <gputime/detail/time_sample.hpp>

#include <mutex>

#include "core/frame_finalization.hpp"
#include "core/thread_recorder.hpp"

namespace gputime::core {
namespace {

/// While it lives, the nodes of the frames in use cannot be freed.
class open_node_guard {
 public:
  explicit open_node_guard(frame_stack& stack) noexcept : stack_{stack} { mark_nodes(true); }
  ~open_node_guard() { mark_nodes(false); }
  open_node_guard(const open_node_guard&) = delete;
  open_node_guard& operator=(const open_node_guard&) = delete;

 private:
  void mark_nodes(bool is_open) noexcept {
    for (const detail::frame& open : stack_.get_frames()) {
      if (open.node != nullptr) open.node->is_open = is_open;
    }
  }

  frame_stack& stack_;
};

}  // namespace

/// With the lock. The attached thread reads its tree without that, so no other can free a node.
bool thread_recorder::can_free_paths() const noexcept { return current == this || !is_attached_; }

void thread_recorder::free_unused_paths() {
  const std::lock_guard guard{sink.lock};
  if (!has_unused_paths_ || !can_free_paths()) return;
  has_unused_paths_ = false;
  const open_node_guard open_nodes{stack};
  tree.get_root().remove_unused_descendants();
}

/// With the lock.
thread_results thread_recorder::get_thread_results() {
  thread_results results{backends, {}};
  const detail::host_time now = detail::get_host_time();
  for (const frame& open : stack.get_frames()) {
    if (!open.is_published) continue;
    open_invocations& totals = results.open_by_record[open.record];
    ++totals.count;
    if (!open.is_gpu() || !open.gpu.is_submitted) ++totals.uncounted_count;
    totals.host_duration += detail::clamp_to_zero(now - open.metadata.start_time);
  }
  return results;
}

void thread_recorder::submit_stopped_invocations() {
  const std::lock_guard guard{sink.lock};
  for (frame& open : stack.get_frames()) {
    if (open.is_published) submit_if_stopped(open, sink);
  }
}

void thread_recorder::copy_results(region_tree_merger& regions, trace_builder& timeline) {
  const std::lock_guard guard{sink.lock};
  timeline.add_log(sink.trace);
  regions.add_tree(tree.get_root(), get_thread_results());
}

void thread_recorder::take_results(region_tree_merger& regions, trace_builder& timeline,
                                   bool frees_paths) {
  const std::lock_guard guard{sink.lock};
  timeline.add_log(sink.trace);
  sink.remove_reported_results();
  if (frees_paths && can_free_paths()) {
    const open_node_guard open_nodes{stack};
    regions.take_tree(tree.get_root(), get_thread_results(), true);
  } else {
    regions.take_tree(tree.get_root(), get_thread_results());
    if (frees_paths) has_unused_paths_ = true;
  }
  for (thread_backend* backend : backends) backend->on_reset();
}

void thread_recorder::reset(bool frees_paths) {
  {
    const std::lock_guard guard{sink.lock};
    sink.reset();
    tree.get_root().reset_subtree();
    for (thread_backend* backend : backends) backend->on_reset();
    if (frees_paths) has_unused_paths_ = true;
  }
  free_unused_paths();
}

}  // namespace gputime::core
