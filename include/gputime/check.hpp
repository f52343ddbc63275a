#pragma once

#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/detail/environment.hpp>
#include <gputime/detail/error/check_status.hpp>
#include <gputime/error.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <utility>

/// Checks the status that a CUDA runtime or driver call returns.
///
///     GPUTIME_CHECK(cudaMalloc(&data, bytes));
///
/// @param ... An expression of type `cudaError_t` or `CUresult`, or a cuBLAS or cuSPARSE status if
///   the corresponding header in gputime/with/ is included. It is evaluated once.
/// @throws gputime::error if the status is not success, unless `on_error` has installed a handler.
#define GPUTIME_CHECK(...) \
  ::gputime::detail::check_status((__VA_ARGS__), GPUTIME_DETAIL_SITE(#__VA_ARGS__))

/// Launches a kernel, and checks for an error before and after the launch.
///
///     GPUTIME_LAUNCH(relax<float, 4><<<grid, block, 0, stream>>>(from, to));
///
/// @param ... The launch expression.
/// @throws gputime::error if the launch fails or an error was already pending, unless `on_error`
///   has installed a handler.
#define GPUTIME_LAUNCH(...)                                                                  \
  (::gputime::detail::check_before_launch(GPUTIME_DETAIL_SITE(#__VA_ARGS__)), (__VA_ARGS__), \
   ::gputime::detail::check_after_launch(GPUTIME_DETAIL_SITE(#__VA_ARGS__)))

namespace gputime {

/// A function that receives the error of a failed check.
using error_handler = std::function<void(const error&)>;

/// Makes failed checks, on all threads, call `handler` instead of throwing. The program continues
/// if the handler returns.
///
/// @param handler The new handler. An empty one restores throwing.
/// @return The previous handler.
inline error_handler on_error(error_handler handler) {
  const std::lock_guard lock{detail::get_process_state().mutex};
  return std::exchange(detail::get_process_state().error_handler, std::move(handler));
}

/// An error handler for OpenMP and C-style code, which prints to stderr and exits with status 1.
///
/// @param failure The error to print.
[[noreturn]] GPUTIME_LOCAL inline void exit_on_error(const error& failure) {
  // exit() must run only once, on one thread, and a destructor that it runs may fail another check.
  static auto* const exit_mutex = new std::recursive_mutex;
  static bool is_exiting = false;
  exit_mutex->lock();
  static_cast<void>(std::fprintf(stderr, "gputime: %s\n", failure.what()));
  if (!std::exchange(is_exiting, true)) std::exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe)
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(EXIT_FAILURE);
}

/// Overrides GPUTIME_SYNC for all threads.
///
/// @param enabled Whether `GPUTIME_LAUNCH` synchronizes the device around each launch, so that a
///   fault is attributed to the kernel that caused it.
inline void sync_after_launch(bool enabled) {
  using switch_state = detail::process_state::switch_state;
  detail::get_process_state().sync_after_launch = enabled ? switch_state::on : switch_state::off;
}

namespace detail {

GPUTIME_LOCAL inline bool is_sync_after_launch_enabled() {
  using switch_state = process_state::switch_state;
  auto& setting = get_process_state().sync_after_launch;
  if (setting == switch_state::unset) {
    static const bool environment_value = get_environment_switch("GPUTIME_SYNC", false);
    sync_after_launch(environment_value);
  }
  return setting == switch_state::on;
}

/// Synchronizes the device if GPUTIME_SYNC is on, unless a blocking stream is being captured.
GPUTIME_LOCAL inline cudaError_t synchronize_if_enabled() {
  if (!is_sync_after_launch_enabled() || is_capturing(cudaStreamLegacy)) return cudaSuccess;
  return cudaDeviceSynchronize();
}

GPUTIME_MAY_THROW GPUTIME_LOCAL inline void check_before_launch(const check_site& site) {
  const cudaError_t pending_error = cudaPeekAtLastError();
  if (pending_error != cudaSuccess) {
    return check_status(pending_error, site, check_phase::before_launch);
  }
  const cudaError_t sync_status = synchronize_if_enabled();
  check_status(sync_status, site,
               is_kernel_fault(sync_status) ? check_phase::before_launch
                                            : check_phase::after_synchronization);
}

GPUTIME_MAY_THROW GPUTIME_LOCAL inline void check_after_launch(const check_site& site) {
  const cudaError_t status = cudaPeekAtLastError();
  if (status != cudaSuccess) return check_status(status, site, check_phase::at_launch);
  check_status(synchronize_if_enabled(), site, check_phase::after_synchronization);
}

}  // namespace detail

/// Asynchronously sets every bit of a device array, which gives NaN for floating-point types and -1
/// for signed integers. Output that a kernel failed to write then cannot be mistaken for a result.
///
/// @param data The array, in device memory.
/// @param count The number of elements.
/// @param stream The stream for the memset; by default, the caller's default stream.
/// @throws gputime::error if the memset fails, unless `on_error` has installed a handler.
template <class T, bool PerThread = GPUTIME_DETAIL_PER_THREAD>
GPUTIME_MAY_THROW GPUTIME_LOCAL void poison(T* data, std::size_t count,
                                            cudaStream_t stream = nullptr) {
  GPUTIME_CHECK(cudaMemsetAsync(data, 0xFF, count * sizeof(T),
                                detail::resolve_default_stream<PerThread>(stream)));
}

}  // namespace gputime
