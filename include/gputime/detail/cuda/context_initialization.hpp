#pragma once

#include <gputime/check.hpp>
#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/error/exceptions.hpp>

#include <cuda_runtime_api.h>

#include <string>

namespace gputime::detail {

/// Returns the context in which work on `stream` runs, initializing CUDA if necessary. If there is
/// none even then, throws `gputime::error` with a message that begins with `error_prefix`.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline context& get_or_create_context(cudaStream_t stream,
                                                                      const char* error_prefix) {
  context* stream_context = context::from_handle(context::get_stream_context_handle(stream));
  if (stream_context == nullptr) {
    GPUTIME_CHECK(cudaFree(nullptr));
    stream_context = context::from_handle(context::get_stream_context_handle(stream));
  }
  if (stream_context == nullptr) {
    throw_error(error{std::string{error_prefix} + ": the stream has no CUDA context"});
  }
  return *stream_context;
}

}  // namespace gputime::detail
