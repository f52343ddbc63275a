#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <ranges>
#include <string_view>
#include <utility>

#include "core/frame.hpp"
#include "core/limits.hpp"
#include "core/nvtx_domain.hpp"
#include "core/region_tree.hpp"
#include "support/spin_lock.hpp"

namespace gputime::core {

/// One thread's open invocations and their NVTX ranges. Those that nest are on a stack. Those that
/// are asynchronous, or whose region has been seen to overlap, are *detached*: they enclose
/// nothing, and close in constant time in any order. Unless noted, only the owning thread calls
/// these functions, without its lock.
class frame_stack {
 public:
  using frame = detail::frame;

  frame_stack(thread_recorder& owner, region_tree& tree, support::spin_lock& lock, nvtx_domain nvtx)
      : owner_{owner}, tree_{tree}, lock_{lock}, nvtx_{nvtx} {}

  /// Set once the calling thread has begun to exit, as by exit().
  static inline thread_local bool is_thread_exiting = false;

  /// The innermost invocation on the stack, or null.
  [[nodiscard]] frame* top() noexcept {
    if (closed_frames_.load(std::memory_order_relaxed) != nullptr) remove_closed_frames();
    return top_;
  }

  /// The parent of a region that opens now.
  [[nodiscard]] region_node& get_current_parent() noexcept {
    return top() != nullptr ? *top_->parent_of_children : tree_.get_root();
  }

  frame& open(region_node& node, const detail::translation_unit_info* source, bool is_async) {
    frame& opened = free_list_ != nullptr ? *std::exchange(free_list_, free_list_->enclosing_frame)
                                          : allocate_frame();
    ++used_count_;
    opened.node = &node;
    opened.source = source;
    opened.is_async = is_async;
    opened.nested_count.store(0, std::memory_order_relaxed);
    if (top_ != nullptr && !is_async) {
      top_->nested_count.store(top_->nested_count.load(std::memory_order_relaxed) + 1,
                               std::memory_order_relaxed);
    }
    insert(opened);
    return opened;
  }

  /// Call it before finalizing `closing`, since that depends on whether it ends out of order.
  void check_nesting(frame& closing) noexcept {
    if (&closing != top_ && closing.stack_depth > 0) detach_inner_frames(closing);
  }

  void remove(frame& closed) noexcept {
    if (&closed != top_) return remove_out_of_order(closed);
    pop();
    release(closed);
  }

  /// For any thread but the owner, which removes the frame when it next calls `top`.
  void remove_from_other_thread(frame& closed) noexcept;

  /// For the thread that takes over after the owner has exited, with or without the lock. Fails if
  /// an invocation is still open.
  [[nodiscard]] bool try_clear() noexcept;

  /// Every frame, including free ones. Another thread holds the lock to iterate.
  [[nodiscard]] auto get_frames() noexcept { return std::views::all(storage_); }

  [[nodiscard]] const nvtx_domain& get_nvtx_domain() const noexcept { return nvtx_; }

 private:
  void insert(frame& inserted) noexcept {
    region_node& node = *inserted.node;
    if (inserted.is_async || node.is_overlapping()) return insert_overlapping(inserted);
    push(inserted, node.depth <= max_depth ? node : *node.parent);
  }

  void push(frame& pushed, region_node& parent_of_children) noexcept {
    pushed.parent_of_children = &parent_of_children;
    pushed.stack_depth = top_ != nullptr ? top_->stack_depth + 1 : 1;
    pushed.enclosing_frame = std::exchange(top_, &pushed);
    nvtx_.push_range(pushed.node->nvtx_name);
  }

  frame& pop() noexcept {
    nvtx_.pop_range();
    return *std::exchange(top_, top_->enclosing_frame);
  }

  void release(frame& closed) noexcept {
    --used_count_;
    closed.node = nullptr;
    closed.enclosing_frame = std::exchange(free_list_, &closed);
  }

  // The rare cases stay out of line, or every invocation would save the registers that they need.
  [[gnu::noinline]] frame& allocate_frame();
  [[gnu::noinline]] void insert_overlapping(frame& inserted) noexcept;
  [[gnu::noinline]] void detach_inner_frames(frame& closing) noexcept;
  [[gnu::noinline]] void remove_out_of_order(frame& closed) noexcept;
  [[gnu::noinline]] void remove_closed_frames() noexcept;
  void rebuild_stack(frame* closed) noexcept;

  thread_recorder& owner_;
  region_tree& tree_;
  support::spin_lock& lock_;
  nvtx_domain nvtx_;
  frame* top_ = nullptr;
  frame* free_list_ = nullptr;  // Linked through `enclosing_frame`.
  std::ptrdiff_t used_count_ = 0;
  // The frames that other threads have closed, linked through `next_closed_frame`, and their count.
  std::atomic<frame*> closed_frames_{nullptr};
  std::atomic<std::ptrdiff_t> closed_count_{0};
  std::deque<frame> storage_;
};

}  // namespace gputime::core
