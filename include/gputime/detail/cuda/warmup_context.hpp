#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/error/require.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <future>
#include <memory>
#include <vector>

namespace gputime::detail {

/// The resources for warming up a library such as cuBLAS: a private non-blocking stream, and the
/// objects to destroy afterwards.
class GPUTIME_MAY_THROW warmup_context {
 public:
  /// Calls `body` with `device` current, and waits for the work that it queues. `body` runs on
  /// another thread, so the caller's current device and pending error are unchanged.
  GPUTIME_LOCAL static void run(int device, void (*body)(warmup_context&)) {
    const context* const current = context::from_handle(get_current_context());
    CUcontext caller_context =
        current != nullptr && current->get_device() == device ? current->get_handle() : nullptr;
    std::async(std::launch::async, [&] {
      const context_scope scope{caller_context};
      if (caller_context == nullptr) GPUTIME_DETAIL_REQUIRE(cudaSetDevice(device));
      const relaxed_capture_scope relaxed_capture;
      warmup_context warmup;
      body(warmup);
      GPUTIME_DETAIL_REQUIRE(cudaStreamSynchronize(warmup.stream_));
    }).get();
  }

  warmup_context(const warmup_context&) = delete;
  warmup_context& operator=(const warmup_context&) = delete;

  [[nodiscard]] cudaStream_t get_stream() const noexcept { return stream_; }

  /// Calls `deleter(object)` on destruction. Objects are destroyed in reverse order of
  /// registration.
  template <class Object, class Deleter>
  void take_ownership(Object* object, Deleter deleter) {
    owned_objects_.push_back(std::shared_ptr<Object>{object, deleter});
  }

  /// Returns `count` zeroed elements of device memory, or null if `count` is 0.
  template <class T>
  T* allocate_zeroed(std::size_t count) {
    if (count == 0) return nullptr;
    void* memory = nullptr;
    GPUTIME_DETAIL_REQUIRE(cudaMalloc(&memory, count * sizeof(T)));
    take_ownership(memory, cudaFree);
    GPUTIME_DETAIL_REQUIRE(cudaMemsetAsync(memory, 0, count * sizeof(T), stream_));
    return static_cast<T*>(memory);
  }

  /// Returns `count` elements of device memory, in which element `i` is `generator(i)`.
  template <class Generator>
  int* allocate_indices(int count, const Generator& generator) {
    std::vector<int> host_values(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < host_values.size(); ++i) {
      host_values[i] = generator(static_cast<int>(i));
    }
    int* const memory = allocate_zeroed<int>(host_values.size());
    GPUTIME_DETAIL_REQUIRE(cudaMemcpyAsync(memory, host_values.data(),
                                           host_values.size() * sizeof(int), cudaMemcpyHostToDevice,
                                           stream_));
    // The copy must finish before `host_values` is destroyed.
    GPUTIME_DETAIL_REQUIRE(cudaStreamSynchronize(stream_));
    return memory;
  }

 private:
  warmup_context() {
    GPUTIME_DETAIL_REQUIRE(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  ~warmup_context() {
    cudaStreamSynchronize(stream_);  // After a failure, queued work may still use the objects.
    while (!owned_objects_.empty()) owned_objects_.pop_back();
    get_driver().destroy_stream(stream_);
  }

  cudaStream_t stream_ = nullptr;
  std::vector<std::shared_ptr<void>> owned_objects_;
};

}  // namespace gputime::detail
