#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/event_lease.hpp>
#include <gputime/detail/cuda/kernel_source.hpp>
#include <gputime/detail/error/advice.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/event_timing/clock_sync_event.hpp>
#include <gputime/detail/event_timing/context_calibration.hpp>
#include <gputime/detail/lap_timer.hpp>
#include <gputime/detail/linked_library.hpp>
#include <gputime/device.hpp>
#include <gputime/prewarm_report.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string>

namespace gputime::detail {

/// Returns the name of `status`, followed by advice or, if there is none, CUDA's description.
GPUTIME_LOCAL inline std::string describe_error(cudaError_t status, int device,
                                                const char* architectures = "") {
  const std::string advice = get_error_advice(status, device, false, architectures);
  return std::string{cudaGetErrorName(status)} + ". " +
         (advice.empty() ? cudaGetErrorString(status) : advice);
}

/// The body of `prewarm_device`. Calls `raise_failure` if the device cannot be made ready.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline void run_prewarm_phases(
    prewarmed_device& result, CUcontext caller_context, const std::function<void(int)>& warm_up) {
  constexpr std::size_t event_pool_size = 1024;  // About as many as one stream can queue.
  const int device = result.device;
  lap_timer phase_timer;

  const context_scope scope{caller_context};
  const cudaError_t status = caller_context != nullptr ? cudaSuccess : cudaSetDevice(device);
  if (status != cudaSuccess) return raise_failure(error{describe_error(status, device)});
  context* const device_context = context::from_handle(get_current_context());
  if (device_context == nullptr)
    return raise_failure(error{"its context was reset during prewarming"});
  result.name = query_basic_device_info(device).name;
  result.context = phase_timer.record_lap();

  const relaxed_capture_scope relaxed_capture;
  const kernel_load_result load_result = load_kernels();
  if (failure_scope::has_failed()) return;
  cudaGetLastError();  // Clears this worker thread's error, so that `warm_up` finds none pending.
  result.kernels = load_result.kernel_count;
  result.kernel_loading = phase_timer.record_lap();

  if (device_context->get_calibration() == nullptr) {
    {
      const event_lease lease{*device_context, event_pool_size};  // Releasing it fills the pool.
      if (failure_scope::has_failed()) return;
      // The first event recorded on a stream is slow, so record one on the idle stream now.
      clock_sync_event{}.record(*device_context, lease.events.front());
    }
    if (const auto failure = catch_failure([&] { calibrate_context(*device_context); })) {
      result.problem = "Times will be upper bounds. Calibration failed: " + *failure;
    }
  }
  result.calibrated = device_context->get_calibration() != nullptr;
  if (runtime_hooks* hooks = get_runtime_hooks()) hooks->on_context_prewarmed(*device_context);
  result.calibration = phase_timer.record_lap();

  if (load_result.status != cudaSuccess) {
    return raise_failure(
        error{describe_error(load_result.status, device, load_result.architectures)});
  }
  if (warm_up) {
    const failure_scope scope_of_callback{nullptr};  // The program's code cannot continue.
    warm_up(device);
    result.warm_up = phase_timer.record_lap();
  }
}

/// Prewarms `result.device` and fills in the rest of `result`. Must run on a worker thread, so that
/// the caller's current device and pending error are unchanged. `caller_context` is the caller's
/// current context if that is on this device, and null otherwise.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline void prewarm_device(
    prewarmed_device& result, CUcontext caller_context,
    const std::function<void(int)>& warm_up) noexcept {
  const auto failure = catch_failure([&] { run_prewarm_phases(result, caller_context, warm_up); });
  result.ready = !failure;
  if (failure) result.problem = *failure;
}

}  // namespace gputime::detail
