#pragma once

#include <gputime/detail/error/check_status.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>

namespace gputime::detail {

/// A snapshot of the calling thread's error state, for detecting later failures. Each shared object
/// may have its own CUDA runtime and failed-check count, so this stores pointers to the functions
/// of the shared object that constructed it.
class failure_baseline {
 public:
  __attribute__((always_inline)) failure_baseline()
      : peek_last_error_{&cudaPeekAtLastError},
        get_failed_check_count_{&get_failed_check_count},
        initial_error_{peek_last_error_()},
        initial_failed_check_count_{get_failed_check_count_()} {}

  /// Returns the error that was pending at construction.
  [[nodiscard]] cudaError_t get_initial_error() const noexcept { return initial_error_; }

  /// Whether a check has failed since construction.
  [[nodiscard]] bool has_failed_check() const noexcept {
    return get_failed_check_count_() != initial_failed_check_count_;
  }

  /// Returns the pending error, or `cudaSuccess` if it equals the initial error.
  [[nodiscard]] cudaError_t get_new_error() const {
    const cudaError_t current_error = peek_last_error_();
    return current_error == initial_error_ ? cudaSuccess : current_error;
  }

 private:
  cudaError_t (*peek_last_error_)();
  std::uint64_t& (*get_failed_check_count_)() noexcept;
  cudaError_t initial_error_;
  std::uint64_t initial_failed_check_count_;
};

}  // namespace gputime::detail
