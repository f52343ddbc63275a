#pragma once

#include <gputime/detail/cuda/driver.hpp>
#include <gputime/duration.hpp>

#include <dlfcn.h>

#include <chrono>

namespace gputime::detail {

GPUTIME_LOCAL inline bool is_compute_sanitizer_loaded() noexcept {
  static const bool is_loaded = [] {
    void* const library = dlopen("libsanitizer-collection.so", RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return library != nullptr;
  }();
  return is_loaded;
}

/// Stores the time from `start` to `end` in `elapsed`. Returns `CUDA_ERROR_NOT_READY` if either
/// event is pending. This is much cheaper than `cuEventQuery`.
inline CUresult query_elapsed_time(CUevent start, CUevent end, duration& elapsed) noexcept {
  // compute-sanitizer reports CUDA_ERROR_NOT_READY as a program error unless a query returned it.
  if (is_compute_sanitizer_loaded() && (get_driver().query_event(end) == CUDA_ERROR_NOT_READY ||
                                        get_driver().query_event(start) == CUDA_ERROR_NOT_READY)) {
    return CUDA_ERROR_NOT_READY;
  }
  float milliseconds = 0;
  const CUresult status = get_driver().get_elapsed_time(&milliseconds, start, end);
  elapsed = std::chrono::duration<double, std::milli>{milliseconds};
  return status;
}

inline bool is_event_pending(CUevent event) noexcept {
  duration unused{};
  return query_elapsed_time(event, event, unused) == CUDA_ERROR_NOT_READY;
}

}  // namespace gputime::detail
