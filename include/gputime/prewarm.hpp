#pragma once

#include <gputime/check.hpp>
#include <gputime/detail/cuda/device_prewarming.hpp>
#include <gputime/detail/cuda/kernel_source.hpp>
#include <gputime/detail/environment.hpp>
#include <gputime/prewarm_report.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <future>
#include <numeric>
#include <sstream>
#include <utility>
#include <vector>

namespace gputime {

/// A function that prewarming calls once for each device, on a thread where that device is current.
/// Calls for different devices run concurrently. If it throws, the device is reported as not ready.
using device_warm_up = std::function<void(int device)>;

namespace detail {

#ifdef __CUDACC__
namespace {  // NOLINT(google-build-namespaces): each translation unit needs its own.

// Lets prewarming find this translation unit's module, and through that its other kernels.
__global__ void probe_kernel() {}

cudaError_t get_probe_function(CUfunction* function) {
  return cudaGetFuncBySymbol(function, reinterpret_cast<const void*>(&probe_kernel));
}

void launch_probe_and_synchronize() {
  probe_kernel<<<1, 1>>>();
  static_cast<void>(cudaPeekAtLastError());
  cudaStreamSynchronize(nullptr);
}

const kernel_source this_kernel_source{{get_probe_function, launch_probe_and_synchronize},
                                       GPUTIME_DETAIL_ARCHITECTURES};

}  // namespace
#endif

/// Returns the ordinals of the devices to prewarm, given the number of visible devices.
using device_selector = std::function<std::vector<int>(int device_count)>;

inline std::vector<int> select_all_devices(int device_count) {
  std::vector<int> ordinals(static_cast<std::size_t>(device_count));
  std::iota(ordinals.begin(), ordinals.end(), 0);
  return ordinals;
}

/// Returns the calling thread's device. Unlike the driver, the runtime retains it across a reset.
GPUTIME_LOCAL inline int get_runtime_device() noexcept {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

/// Initializes the driver, then prewarms each selected device on its own thread.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline prewarm_report run_prewarm_workers(
    const device_selector& select_devices, const device_warm_up& warm_up) {
  runtime_hooks* const hooks = get_runtime_hooks();
  if (hooks != nullptr) hooks->on_prewarm_begin();
  prewarm_report report;
  lap_timer phase_timer;
  int device_count = 0;
  // On another thread, because a failure would replace the caller's pending error.
  const cudaError_t status = std::async(std::launch::async, [&device_count] {
                               return cudaGetDeviceCount(&device_count);
                             }).get();
  report.driver = phase_timer.record_lap();
  if (status != cudaSuccess) report.problem = describe_error(status, -1);

  for (const int device :
       status == cudaSuccess ? select_devices(device_count) : std::vector<int>{}) {
    const auto is_same_device = [device](const prewarmed_device& other) {
      return other.device == device;
    };
    if (std::any_of(report.devices.begin(), report.devices.end(), is_same_device)) continue;
    report.devices.emplace_back().device = device;
  }
  context* const current = context::from_handle(get_current_context());
  std::vector<std::future<void>> workers;
  for (prewarmed_device& result : report.devices) {
    if (result.device < 0 || result.device >= device_count) {
      result.problem =
          "there is no such device; the CUDA device count is " + std::to_string(device_count);
      continue;
    }
    CUcontext caller_context = current != nullptr && current->get_device() == result.device
                                   ? current->get_handle()
                                   : nullptr;
    workers.push_back(std::async(std::launch::async, prewarm_device, std::ref(result),
                                 caller_context, std::cref(warm_up)));
  }
  if (hooks != nullptr && !workers.empty()) hooks->on_prewarm_workers_started();
  workers.clear();  // The futures' destructors wait for the workers.
  report.total = report.driver + phase_timer.record_lap();
  return report;
}

/// Incurs the calling thread's own first-launch costs, if its device was prewarmed, and adds their
/// time to `report`.
GPUTIME_LOCAL inline void prewarm_calling_thread(prewarm_report& report) {
  for (prewarmed_device& result : report.devices) {
    if (!result.ready || result.device != get_runtime_device()) continue;
    lap_timer phase_timer;
    if (context::from_handle(get_current_context()) == nullptr) cudaSetDevice(result.device);
    context* const current = context::from_handle(get_current_context());
    // Launch only once for each context, because it synchronizes the default stream. Querying the
    // legacy stream's capture status covers every blocking stream. Querying the per-thread stream
    // would create it, and a child forked from this thread would then crash at exit.
    if (current == nullptr || is_capturing(cudaStreamLegacy) ||
        current->first_launch_done.exchange(true)) {
      continue;
    }
    // Reads GPUTIME_SYNC now rather than in the first checked launch.
    static_cast<void>(is_sync_after_launch_enabled());
    const relaxed_capture_scope relaxed_capture;
    const std::vector<kernel_source*> sources = kernel_source::get_registered();
    constexpr std::size_t cache_warmup_launch_count = 16;
    for (std::size_t i = 0; !sources.empty() && i < sources.size() + cache_warmup_launch_count;
         ++i) {
      sources[i % sources.size()]->probe.launch_and_synchronize();
    }
    result.first_launch = phase_timer.record_lap();
    report.total += result.first_launch;
  }
}

/// Prints the failures in `report` to stderr, because most callers ignore the report.
inline void print_prewarm_failures(const prewarm_report& report) {
  std::ostringstream text;
  if (!report.problem.empty()) text << report;
  for (const prewarmed_device& result : report.devices) {
    if (!result.ready) text << "gputime: " << result << '\n';
  }
  static_cast<void>(std::fputs(text.str().c_str(), stderr));
}

GPUTIME_MAY_THROW GPUTIME_LOCAL inline prewarm_report prewarm_selected_devices(
    const device_selector& select_devices, const device_warm_up& warm_up) {
  prewarm_report report = run_prewarm_workers(select_devices, warm_up);
  print_prewarm_failures(report);
  prewarm_calling_thread(report);
  return report;
}

}  // namespace detail

/// Incurs CUDA's startup costs now, so that they are not attributed to a region. It initializes all
/// visible devices concurrently, loads the kernels of every translation unit that includes this
/// header, and calibrates. Calling it again is cheap.
///
///     std::cout << gputime::prewarm_all_devices(gputime::warm_cublas);
///
/// It waits for other threads, so use `prewarm_all_devices_async` in a static initializer of a
/// library that is loaded with `dlopen`.
///
/// @param warm_up An optional function to call for each device.
/// @return The result for each device. A missing or failing device does not cause an exception: it
///   is reported here and on stderr.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline prewarm_report prewarm_all_devices(
    const device_warm_up& warm_up = {}) {
  return detail::prewarm_selected_devices(detail::select_all_devices, warm_up);
}

/// Prewarms the given devices, as `prewarm_all_devices` does.
///
/// @param ordinals The CUDA device numbers. Duplicates are ignored.
/// @param warm_up An optional function to call for each device.
/// @return The result for each device. An ordinal that is out of range is reported as not ready.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline prewarm_report prewarm_devices(
    const std::vector<int>& ordinals, const device_warm_up& warm_up = {}) {
  return detail::prewarm_selected_devices([&ordinals](int) { return ordinals; }, warm_up);
}

/// Prewarms the calling thread's current device, as `prewarm_all_devices` does.
///
/// @param warm_up An optional function to call for the device.
/// @return The result for that device.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline prewarm_report prewarm_current_device(
    const device_warm_up& warm_up = {}) {
  return detail::prewarm_selected_devices(
      [](int) { return std::vector{detail::get_runtime_device()}; }, warm_up);
}

/// Prewarms only device `local rank % device count`, for one rank of an MPI or Slurm job. The local
/// rank comes from the launcher's environment variables, and is 0 if none is set. The caller must
/// still select the device: `cudaSetDevice(report.devices.at(0).device)`.
///
/// @param warm_up An optional function to call for the device.
/// @return The result for that device.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline prewarm_report prewarm_local_rank_device(
    const device_warm_up& warm_up = {}) {
  const auto local_rank = detail::get_first_environment_integer(
      {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
       "PALS_LOCAL_RANKID", "PMI_LOCAL_RANK", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"});
  return detail::prewarm_selected_devices(
      [local_rank](int device_count) { return std::vector{local_rank.value_or(0) % device_count}; },
      warm_up);
}

/// Runs `prewarm_all_devices` on another thread, for example while the program reads its input.
///
/// @param warm_up An optional function to call for each device.
/// @return A future for the report. Its destructor waits for prewarming, as `get()` does.
/// @throws std::system_error if the thread cannot be started.
[[nodiscard]] GPUTIME_MAY_THROW GPUTIME_LOCAL inline std::future<prewarm_report>
prewarm_all_devices_async(device_warm_up warm_up = {}) {
  return std::async(std::launch::async, prewarm_all_devices, std::move(warm_up));
}

}  // namespace gputime
