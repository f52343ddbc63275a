// Decides which open invocations an observed operation (a kernel, copy or memset) belongs to. How
// the operation is timed is the backend's concern.
#pragma once

#include "core/frame.hpp"
#include "core/frame_stack.hpp"
#include "core/thread_backend.hpp"

namespace gputime::core {

/// The innermost invocation that accepts operations, or null. Call it without the thread's lock.
detail::frame* find_attribution_target(frame_stack& stack) noexcept;

/// Records that a launch failed with the `CUresult` `status`, in every invocation that is timed by
/// its operations. Returns false if there is none.
bool attribute_launch_error(frame_stack& stack, int status) noexcept;

// Call these with the thread's lock.

/// Begins a measurement in `backend` for `frame`, if this is its first operation. Its results go to
/// the record of `device`. For any thread, once the enclosing frames have theirs.
void begin_attribution(detail::frame& frame, thread_backend& backend, int device);

/// Does so for `frame` and each enclosing one. For the owning thread.
void attribute_operation(detail::frame* frame, thread_backend& backend, int device);

/// Later operations belong to the enclosing invocation.
void stop_attribution(detail::frame& frame);

/// The invocation is closing. If its thread's operations time it, they now decide its record and
/// whether it failed, and its attributed measurement replaces `frame.gpu.handle`.
void finalize_attribution(detail::frame& frame);

}  // namespace gputime::core
