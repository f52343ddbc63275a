#pragma once

#include <gputime/detail/benchmark/benchmark_driver.hpp>
#include <gputime/detail/benchmark/measurement_error.hpp>
#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/device.hpp>

#include <cstddef>
#include <string>

namespace gputime::detail {

/// Evicts all data from the L2 cache by reading a buffer. Writing it would leave dirty lines, whose
/// write-back would slow the next kernel. The context must be current.
class GPUTIME_MAY_THROW GPUTIME_LOCAL l2_flusher {
 public:
  explicit l2_flusher(context& owning_context) : l2_flusher{&owning_context} {
    // The cache does not always evict its oldest line, so a buffer of only its size would leave
    // some lines resident.
    const std::size_t l2_bytes = query_basic_device_info(context_.get_device()).l2_bytes;
    block_count_ = static_cast<unsigned>(2 * l2_bytes / bytes_per_block + 1);
    const std::size_t buffer_bytes = block_count_ * bytes_per_block;
    const CUresult status = get_driver().allocate_memory(&buffer_, buffer_bytes);
    if (status != CUDA_SUCCESS) {
      throw_error(make_measurement_error("allocating " + std::to_string(buffer_bytes >> 20U) +
                                         " MiB to flush the L2 cache failed with " +
                                         get_driver_error_name(status)));
    }
    // Compute Sanitizer reports a read of uninitialized memory.
    require_success(get_driver().memset_async(buffer_, 0, buffer_bytes, CU_STREAM_LEGACY));
    require_success(get_driver().load_module(&module_, get_ptx_source()));
    require_success(get_driver().get_module_function(&kernel_, module_, "gputime_flush_l2"));
  }
  ~l2_flusher() {
    if (!context_.is_alive()) return;
    if (module_ != nullptr) get_benchmark_driver().unload_module(module_);
    if (buffer_ != 0) get_driver().free_memory(buffer_);
  }
  l2_flusher(const l2_flusher&) = delete;
  l2_flusher& operator=(const l2_flusher&) = delete;

  /// The device must be idle: ordinary reads cannot evict persisting lines, and resetting those is
  /// not ordered with any stream.
  void enqueue_flush(CUstream stream) {
    // The status is ignored, because a device without persisting lines need not support the call.
    get_benchmark_driver().reset_persisting_l2();
    void* argument = &buffer_;
    require_success(get_driver().launch_kernel(kernel_, block_count_, 1, 1, threads_per_block, 1, 1,
                                               0, stream, &argument, nullptr));
  }

 private:
  static constexpr unsigned threads_per_block = 256;
  static constexpr std::size_t bytes_per_block = std::size_t{16} * threads_per_block;

  /// Delegating to this constructor makes the destructor run if the public one throws.
  explicit l2_flusher(context* owning_context) noexcept : context_{*owning_context} {}

  /// Each thread reads 16 bytes.
  static const char* get_ptx_source() noexcept {
    return R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry gputime_flush_l2(.param .u64 buffer) {
  .reg .u32 block, block_size, thread, index;
  .reg .u64 address, first, second;
  ld.param.u64 address, [buffer];
  cvta.to.global.u64 address, address;
  mov.u32 block, %ctaid.x;
  mov.u32 block_size, %ntid.x;
  mov.u32 thread, %tid.x;
  mad.lo.u32 index, block, block_size, thread;
  mad.wide.u32 address, index, 16, address;
  ld.volatile.global.v2.u64 {first, second}, [address];
  ret;
})";
  }

  context& context_;
  unsigned block_count_ = 0;
  CUdeviceptr buffer_ = 0;
  CUmodule module_ = nullptr;
  CUfunction kernel_ = nullptr;
};

}  // namespace gputime::detail
