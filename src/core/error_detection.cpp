#include "core/error_detection.hpp"

#include <gputime/detail/error/advice.hpp>

#include <utility>

namespace gputime::core {

// An invocation fails if the last error changes inside it. Setting the same error again is not
// visible, so while that error stays pending the path's later invocations fail too.
void detect_cuda_error(detail::frame& frame) {
  gpu_frame_state& gpu = frame.gpu;
  const cudaError_t error = frame.source->peek_last_error();
  int& pending_error = frame.node->pending_error;
  const bool has_failed =
      error != cudaSuccess && (error != gpu.initial_error || error == pending_error);
  pending_error = has_failed ? error : cudaSuccess;
  if (!has_failed) return;
  if (!std::exchange(gpu.has_failed, true)) frame.error_name = frame.source->get_error_name(error);
  gpu.is_near_fault = detail::is_kernel_fault(error) && error != gpu.initial_error;
}

void mark_failed(detail::frame& frame, int code, const char* error_name) {
  if (std::exchange(frame.gpu.has_failed, true)) return;
  frame.error_name = error_name;
  frame.gpu.is_near_fault = detail::is_kernel_fault(code);
}

void handle_cleared_error(detail::frame& frame, int code, const char* error_name) {
  // Clearing an error from before the invocation is no failure, and makes a recurrence visible.
  if (frame.gpu.initial_error == code) {
    frame.gpu.initial_error = cudaSuccess;
    if (frame.node->pending_error != code) return;
  }
  mark_failed(frame, code, error_name);
}

}  // namespace gputime::core
