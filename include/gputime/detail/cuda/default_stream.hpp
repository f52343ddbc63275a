#pragma once

#include <cuda_runtime_api.h>

// Whether stream 0 is the per-thread default stream in this translation unit. It is always passed
// as a template argument, so that translation units with different settings instantiate different
// functions, which the linker cannot merge.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define GPUTIME_DETAIL_PER_THREAD true
#else
#define GPUTIME_DETAIL_PER_THREAD false
#endif

namespace gputime::detail {

/// Replaces a null `stream` with `cudaStreamPerThread` or `cudaStreamLegacy`, which have the same
/// meaning in every translation unit and in the driver API.
template <bool PerThread>
cudaStream_t resolve_default_stream(cudaStream_t stream) noexcept {
  if (stream != nullptr) return stream;
  return PerThread ? cudaStreamPerThread : cudaStreamLegacy;
}

inline bool is_default_stream(cudaStream_t stream) noexcept {
  return stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

}  // namespace gputime::detail
