#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/cuda/owned_stream.hpp>
#include <gputime/detail/event_timing/reference_copies.hpp>
#include <gputime/detail/hidden_work_scope.hpp>
#include <gputime/duration.hpp>

#include <cstdint>

namespace gputime::detail {

/// A stream, and the empty kernel and spin kernel that `measure` and graph calibration launch on
/// it. The kernels are PTX, so that a host compiler can build this header and they run on any GPU.
/// Loading them waits for running kernels. The context must be current, and its `setup_mutex` must
/// be held during construction.
class GPUTIME_MAY_THROW calibration_stream : private hidden_work_scope, public owned_stream {
 public:
  /// Uses `borrowed_stream`, or creates a private stream with `flags` if that is null.
  explicit calibration_stream(context& owning_context, unsigned flags = CU_STREAM_NON_BLOCKING,
                              CUstream borrowed_stream = nullptr)
      : owned_stream{owning_context, flags, borrowed_stream}, copies_{owning_context} {
    CUmodule& kernel_module = owning_context.calibration_module;
    if (kernel_module == nullptr) {
      require_success(get_driver().load_module(&kernel_module, get_ptx_source()));
    }
    require_success(
        get_driver().get_module_function(&empty_kernel_, kernel_module, "gputime_empty"));
    require_success(get_driver().get_module_function(&spin_kernel_, kernel_module, "gputime_spin"));
  }

  /// Launches the kernel whose duration is `calibration::uncertainty`.
  void launch_reference_kernel() const { copies_.launch_kernel(get_handle()); }

  void launch_empty_kernel() const { launch_kernel(empty_kernel_, nullptr); }

  /// Launches a kernel that keeps the stream busy for `spin_time`.
  void launch_spin_kernel(duration spin_time) const {
    auto nanoseconds = static_cast<std::uint64_t>(spin_time.count());
    void* argument = &nanoseconds;
    launch_kernel(spin_kernel_, &argument);
  }

 private:
  void launch_kernel(CUfunction kernel, void** arguments) const {
    require_success(
        get_driver().launch_kernel(kernel, 1, 1, 1, 1, 1, 1, 0, get_handle(), arguments, nullptr));
  }

  static const char* get_ptx_source() noexcept {
    return R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry gputime_empty() { ret; }

.visible .entry gputime_spin(.param .u64 nanoseconds) {
  .reg .u64 requested, start, elapsed;
  .reg .pred is_waiting;
  ld.param.u64 requested, [nanoseconds];
  mov.u64 start, %globaltimer;
wait:
  mov.u64 elapsed, %globaltimer;
  sub.u64 elapsed, elapsed, start;
  setp.lt.u64 is_waiting, elapsed, requested;
  @is_waiting bra wait;
  ret;
})";
  }

  reference_copies copies_;
  CUfunction empty_kernel_ = nullptr;
  CUfunction spin_kernel_ = nullptr;
};

}  // namespace gputime::detail
