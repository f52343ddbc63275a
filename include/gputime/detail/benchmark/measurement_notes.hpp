#pragma once

#include <gputime/detail/benchmark/batch_sampler.hpp>
#include <gputime/detail/benchmark/run_time_distribution.hpp>
#include <gputime/detail/format_duration.hpp>
#include <gputime/measurement.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

namespace gputime::detail {

/// What the notes need to know about a whole call of `measure` or `compare`.
struct measurement_conditions {
  double requested_confidence = 0;
  std::string calibration_error;
  cudaError_t initial_error = cudaSuccess;  ///< The error that was pending before the call.
};

/// Returns the caveats about `result`, which summarizes the `times` of `benchmark`.
GPUTIME_LOCAL inline std::vector<std::string> create_notes(
    const measurement& result, const benchmark_case& benchmark, const run_time_distribution& times,
    const measurement_conditions& conditions) {
  std::vector<std::string> notes;
  if (!result.gated) {
    notes.push_back(std::string{"The body ran without the blocking kernel, because "} +
                    benchmark.unblocked_reason + '.' +
                    (result.upper_bound ? " The time may include waiting for the host." : ""));
  }
  if (benchmark.has_host_function) {
    notes.emplace_back(
        "The body queues a host function, whose time cannot be separated from the GPU's. Move "
        "it to `setup` for an exact time.");
  }
  if (benchmark.has_unjoined_work) {
    notes.emplace_back(
        "The body leaves work on another stream. The time includes that work, and the latency "
        "of joining the streams.");
  }
  if (const auto skew = times.describe_skew(result.median)) {
    notes.push_back("The median is not the cost per run: " + *skew + '.');
  }
  constexpr std::chrono::microseconds launch_time_allowance{200};
  const duration unblocked_time = benchmark.warmup.min_gpu_time.value;
  if (result.gated &&
      unblocked_time > 2 * std::max(result.median, result.mean) + launch_time_allowance &&
      benchmark.warmup.enqueue_time > launch_time_allowance) {
    notes.push_back("Without the blocking kernel a run takes " + format_duration(unblocked_time) +
                    ". The difference is spent on the host, or waiting for another stream, and "
                    "is not counted.");
  }
  if (result.confidence < conditions.requested_confidence) {
    notes.emplace_back(
        "There were too few runs for the requested `confidence`. Increase `time_limit`.");
  }
  if (!result.bias) {
    notes.push_back("The time includes the overhead of the CUDA events. Calibration failed: " +
                    conditions.calibration_error);
  }
  if (!benchmark.warmup.is_stable) {
    notes.emplace_back("The warm-up ended before the times were stable. Increase `time_limit`.");
  }
  if (result.share_of_peak_bandwidth > 1.0) {
    notes.emplace_back(result.l2 == cache::warm
                           ? "The rate exceeds peak memory bandwidth, so the data came from "
                             "cache. To measure memory bandwidth, set `l2` to `cache::cold`."
                           : "The rate exceeds peak memory bandwidth: `bytes` includes data that "
                             "never reaches device memory.");
  }
  if (conditions.initial_error != cudaSuccess) {
    notes.push_back(std::string{cudaGetErrorName(conditions.initial_error)} +
                    " was already pending, and would mask the same error in the body.");
  }
  return notes;
}

}  // namespace gputime::detail
