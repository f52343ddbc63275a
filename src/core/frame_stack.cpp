#include "core/frame_stack.hpp"

#include <mutex>

#include "support/exception_logging.hpp"

namespace gputime::core {

detail::frame& frame_stack::allocate_frame() {
  const std::lock_guard guard{lock_};
  return storage_.emplace_back(owner_);
}

void frame_stack::insert_overlapping(frame& inserted) noexcept {
  // Only its position on the stack can give an NVTX range its operations.
  if (inserted.is_nvtx_range()) {
    return push(inserted, top_ != nullptr ? *top_->parent_of_children : tree_.get_root());
  }
  inserted.stack_depth = 0;
  inserted.enclosing_frame = nullptr;
  inserted.nvtx_range_id.store(nvtx_.start_range(inserted.node->nvtx_name),
                               std::memory_order_relaxed);
}

void frame_stack::detach_inner_frames(frame& closing) noexcept {
  frame* inner = top();
  if (inner == &closing || closing.stack_depth == 0) return;
  for (; inner != &closing; inner = inner->enclosing_frame) {
    // exit() destroys static timers but abandons the scopes that were nested in them.
    if (is_thread_exiting && inner->node->name != closing.node->name) continue;
    closing.node->ends_out_of_order = true;
    inner->node->mark_overlapping(closing.node->depth - 1);
  }
  rebuild_stack(nullptr);
}

void frame_stack::remove_out_of_order(frame& closed) noexcept {
  if (closed.stack_depth > 0) return rebuild_stack(&closed);
  nvtx_.end_range(closed.nvtx_range_id.exchange(0, std::memory_order_relaxed));
  release(closed);
}

/// Removes `closed` and the frames that other threads have closed, and detaches those that overlap.
/// NVTX ranges must nest, so the frames inside those are popped and pushed again.
void frame_stack::rebuild_stack(frame* closed) noexcept {
  const auto is_closed = [closed](const frame& open) {
    return &open == closed || open.is_closed_by_other_thread;
  };
  const frame* new_top = top_;
  for (const frame* open = top_; open != nullptr; open = open->enclosing_frame) {
    if (is_closed(*open) || (open->node->is_overlapping() && !open->is_nvtx_range())) {
      new_top = open->enclosing_frame;
    }
  }
  frame* popped_frames = nullptr;
  while (top_ != new_top) {
    frame& popped = pop();
    popped.enclosing_frame = std::exchange(popped_frames, &popped);
  }
  while (popped_frames != nullptr) {
    frame& popped = *std::exchange(popped_frames, popped_frames->enclosing_frame);
    if (is_closed(popped)) {
      popped.is_closed_by_other_thread = false;
      release(popped);
      continue;
    }
    insert(popped);
    if (popped.stack_depth > 0) continue;
    support::invoke_and_log_exceptions([&] {
      // Its next invocation opens under that parent, and must be detached from the start.
      region_node& parent = popped.node->get_listed_parent();
      tree_.get_child(parent, popped.node->name).mark_overlapping(parent.depth);
      const std::lock_guard guard{lock_};
      popped.attribution.discard();
    });
  }
}

void frame_stack::remove_from_other_thread(frame& closed) noexcept {
  nvtx_.end_range(closed.nvtx_range_id.exchange(0, std::memory_order_relaxed));
  closed.next_closed_frame = closed_frames_;
  while (!closed_frames_.compare_exchange_weak(closed.next_closed_frame, &closed)) {
  }
  ++closed_count_;
}

void frame_stack::remove_closed_frames() noexcept {
  bool is_stack_changed = false;
  for (frame* next = closed_frames_.exchange(nullptr); next != nullptr; --closed_count_) {
    frame& closed = *std::exchange(next, next->next_closed_frame);
    if (closed.stack_depth == 0) {
      remove_out_of_order(closed);
    } else {
      closed.is_closed_by_other_thread = is_stack_changed = true;
    }
  }
  if (is_stack_changed) rebuild_stack(nullptr);
}

bool frame_stack::try_clear() noexcept {
  if (closed_count_ != used_count_) return false;
  // A thread's NVTX ranges end with it, so the frames that it left must not pop the next thread's.
  const nvtx_domain nvtx = std::exchange(nvtx_, {});
  remove_closed_frames();
  nvtx_ = nvtx;
  return true;
}

}  // namespace gputime::core
