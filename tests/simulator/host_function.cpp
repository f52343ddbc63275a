// Host functions and stream callbacks.
#include <algorithm>
#include <functional>
#include <thread>

#include "api_call.hpp"
#include "scheduler.hpp"
#include "stream.hpp"

namespace sim::detail {
namespace {

/// Runs `function` on another thread, as CUDA does, and returns the virtual time that it took.
duration time_host_function(const std::function<void()>& function, time_point start) {
  const std::int64_t caller_clock_ns = get_thread_clock_ns();
  duration elapsed{};
  std::thread{[&] {
    advance_clock_to(start);
    const time_point entry_time = now();
    function();
    elapsed = now() - entry_time;
  }}.join();
  get_thread_clock_ns() = caller_clock_ns;  // Joining advanced it, but the caller does not wait.
  return elapsed;
}

void submit_host_function(stream_state& stream, const std::function<void()>& function) {
  submit_work(stream, [function](const stream_state& target_stream, time_point start) {
    const duration overhead = target_stream.owner->get_timing().host_function_overhead;
    // The driver runs all of a context's host functions on one thread.
    time_point& thread_idle_time = target_stream.owner->resources.host_function_completion_time;
    const time_point entry_time = std::max(start + overhead / 2, thread_idle_time);
    thread_idle_time = entry_time + time_host_function(function, entry_time);
    return thread_idle_time + overhead / 2 - start;
  });
}

void launch_host_function(stream_state& stream, CUhostFn function, void* data) {
  require(function != nullptr, CUDA_ERROR_INVALID_VALUE);
  submit_host_function(stream, [=] { function(data); });
}

}  // namespace

extern "C" {

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuLaunchHostFunc, handle, function, data), handle,
      [&](stream_state& stream) { launch_host_function(stream, function, data); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuLaunchHostFunc, handle, function, data), handle,
      [&](stream_state& stream) { launch_host_function(stream, function, data); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuStreamAddCallback, handle, nullptr, data, flags), handle,
      [&](stream_state& stream) {
        require(callback != nullptr && flags == 0, CUDA_ERROR_INVALID_VALUE);
        reject_if_stream_is_capturing(stream);
        submit_host_function(stream, [=] { callback(handle, cudaSuccess, data); });
      });
}

}  // extern "C"
}  // namespace sim::detail
