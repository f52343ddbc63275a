#pragma once

#include <gputime/detail/cuda/nvml.hpp>
#include <gputime/duration.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

// NVML queries for throttling and contention. Each returns nullopt if NVML cannot answer. The
// constants and struct layouts are those of nvml.h.
namespace gputime::detail::nvml {

enum class throttle_reason : unsigned { power = 74, thermal = 75 };  // NVML_FI_DEV_PERF_POLICY_*

/// Returns the total time for which `reason` has reduced the clocks since the driver was loaded.
inline std::optional<duration> get_throttled_time(device* handle, throttle_reason reason) noexcept {
  struct {  // nvmlFieldValue_t
    unsigned id;
    unsigned scope;
    std::int64_t timestamp, latency;
    int type, status;
    std::uint64_t nanoseconds;
  } field{};
  field.id = static_cast<unsigned>(reason);
  if (!call_function("nvmlDeviceGetFieldValues", handle, 1, &field) || field.status != 0) return {};
  return duration{static_cast<double>(field.nanoseconds)};
}

/// Returns whether a thermal or power-brake slowdown is currently active.
inline std::optional<bool> is_throttled(device* handle) noexcept {
  constexpr unsigned long long thermal_or_power_brake_mask = 0x20U | 0x40U | 0x80U;
  unsigned long long reasons = 0;
  if (!call_function("nvmlDeviceGetCurrentClocksEventReasons", handle, &reasons) &&
      !call_function("nvmlDeviceGetCurrentClocksThrottleReasons", handle, &reasons)) {
    return {};
  }
  return (reasons & thermal_or_power_brake_mask) != 0;
}

/// Returns the number of processes with a context on the device, minus one for this process. PIDs
/// are not compared, because they are meaningless inside a container. An empty list omits even this
/// process, so it gives nullopt.
inline std::optional<int> count_other_processes(device* handle) {
  struct process_info {  // nvmlProcessInfo_t
    unsigned pid;
    std::uint64_t memory;
    unsigned gpu_instance, compute_instance;
  };
  std::vector<process_info> processes(1'024);
  auto process_count = static_cast<unsigned>(processes.size());
  if (!call_function("nvmlDeviceGetComputeRunningProcesses_v3", handle, &process_count,
                     processes.data()) ||
      process_count == 0) {
    return {};
  }
  return static_cast<int>(process_count) - 1;
}

/// Returns the largest fraction of any sampling period after `start_time` during which a kernel was
/// running. The driver retains only its most recent periods, each of at most one second.
inline std::optional<double> get_peak_utilization(
    device* handle, std::chrono::system_clock::time_point start_time) {
  std::array<unsigned, 2> percent{};  // nvmlUtilization_t: kernels, memory
  if (!call_function("nvmlDeviceGetUtilizationRates", handle, percent.data())) return {};

  struct utilization_sample {  // nvmlSample_t
    std::uint64_t timestamp;
    unsigned percent, union_padding;
  };
  constexpr int sampling_type = 1;  // NVML_GPU_UTILIZATION_SAMPLES
  const auto start_microseconds =
      static_cast<unsigned long long>(start_time.time_since_epoch() / std::chrono::microseconds{1});
  std::vector<utilization_sample> samples(1'024);
  auto sample_count = static_cast<unsigned>(samples.size());
  int value_type = 0;
  if (call_function("nvmlDeviceGetSamples", handle, sampling_type, start_microseconds, &value_type,
                    &sample_count, samples.data())) {
    samples.resize(sample_count);
    for (const utilization_sample& sample : samples) {
      percent[0] = std::max(percent[0], sample.percent);
    }
  }
  return percent[0] / 100.0;
}

}  // namespace gputime::detail::nvml
