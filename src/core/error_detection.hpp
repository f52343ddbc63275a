// Decides whether a GPU invocation has failed, without changing the program's CUDA error state.
#pragma once

#include "core/frame.hpp"

namespace gputime::core {

/// Compares the runtime's last error with the one at the start of the invocation.
void detect_cuda_error(detail::frame& frame);

/// Marks the invocation as failed with the CUDA error `code`, unless it has failed already.
void mark_failed(detail::frame& frame, int code, const char* error_name);

/// The program has read and cleared the error `code` inside the invocation.
void handle_cleared_error(detail::frame& frame, int code, const char* error_name);

}  // namespace gputime::core
