// The device workspace of the Jacobi and COO-to-CSR kernels, and their common precondition checks.
#pragma once

#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/detail/error/require.hpp>
#include <gputime/error.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>

namespace gputime::kernels::detail {

/// A move-only owner of memory on the device that was current at construction.
class workspace {
 public:
  workspace() = default;

  /// Allocates `bytes` bytes on the current device.
  /// @throws gputime::error if the allocation fails, regardless of the `on_error` handler.
  GPUTIME_LOCAL explicit workspace(std::size_t bytes) {
    GPUTIME_DETAIL_REQUIRE(cudaGetDevice(&device_));
    void* memory = nullptr;
    GPUTIME_DETAIL_REQUIRE(cudaMalloc(&memory, bytes));
    memory_ = {memory, cudaFree};
  }

  explicit operator bool() const noexcept { return memory_ != nullptr; }

  /// Returns the address `byte_offset` bytes into the allocation, whose start is aligned to 256
  /// bytes.
  template <class T>
  [[nodiscard]] T* get_pointer(std::size_t byte_offset = 0) const noexcept {
    return reinterpret_cast<T*>(static_cast<char*>(memory_.get()) + byte_offset);
  }

  /// Checks that the memory can be used on the current device.
  /// @param caller_name The prefix of the error message.
  /// @throws gputime::error if this object has been moved from or its device is not current.
  GPUTIME_LOCAL void require_current_device(const std::string& caller_name) const {
    if (!memory_) throw error{caller_name + ": this object has been moved from"};
    int current_device = 0;
    GPUTIME_DETAIL_REQUIRE(cudaGetDevice(&current_device));
    if (current_device == device_) return;
    throw error{caller_name + ": its workspace is on device " + std::to_string(device_) +
                ", but device " + std::to_string(current_device) + " is current"};
  }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, nullptr};
  int device_ = -1;
};

/// Checks that `stream` is not being captured into a graph, without invalidating a capture.
/// @param caller_name The prefix of the error message.
/// @param stream A result of `resolve_default_stream`.
/// @throws gputime::error if `stream` is being captured.
GPUTIME_LOCAL inline void require_no_capture(const std::string& caller_name, cudaStream_t stream) {
  if (!gputime::detail::is_capturing(stream)) return;
  throw error{caller_name +
              ": the call synchronizes its stream, so it cannot run during a stream capture"};
}

}  // namespace gputime::kernels::detail
