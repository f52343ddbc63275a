// Reports GPU time in Google Benchmark.
//
//     void axpy(benchmark::State& state) {
//       gputime::measure(state, [&](cudaStream_t s) { kernel<<<grid, 256, 0, s>>>(x, y); });
//     }
//     GPUTIME_BENCHMARK(axpy)->Range(1 << 10, 1 << 24);
#pragma once

#include <gputime/measure.hpp>

#include <benchmark/benchmark.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <optional>
#include <string>

/// Replaces BENCHMARK for a case that calls `gputime::measure(state, ...)`.
///
/// @param ... The function to register.
#define GPUTIME_BENCHMARK(...) BENCHMARK(__VA_ARGS__)->Apply(::gputime::use_gpu_time)

namespace gputime {
namespace detail {

/// Whether the running case was registered with `use_gpu_time`. A case cannot query whether it uses
/// manual time, and without manual time the iteration time that it sets is ignored.
inline std::atomic<bool> case_uses_gpu_time{false};

}  // namespace detail

/// Enables GPU time for fixtures, templates and other forms of registration:
/// `->Apply(gputime::use_gpu_time)`. It replaces the case's `Setup` and `Teardown` callbacks.
///
/// @param registration The case, as passed by `Apply`.
inline constexpr auto use_gpu_time = [](auto* registration) {
  registration->UseManualTime()
      ->Setup([](const benchmark::State&) { detail::case_uses_gpu_time = true; })
      ->Teardown([](const benchmark::State&) { detail::case_uses_gpu_time = false; });
};

/// Replaces a case's benchmark loop. Each iteration is reported as the median GPU time of `body`.
///
/// @param state The case's state, which receives the time, the counters and the label.
/// @param body Submits the work to the stream that is passed to it.
/// @param options As for `measure(body, options)`.
/// @return The measurement. If measuring throws a `std::exception`, the case is skipped with its
///   message and the result is nullopt.
GPUTIME_LOCAL inline std::optional<measurement> measure(benchmark::State& state,
                                                        const stream_work& body,
                                                        const measure_options& options = {}) {
  measurement result;
  try {
    if (!detail::case_uses_gpu_time) {
      throw detail::make_measurement_error(
          "register the case with GPUTIME_BENCHMARK, or add ->Apply(gputime::use_gpu_time), and "
          "do not call ->Setup() on it");
    }
    result = measure(body, options);
  } catch (const std::exception& exception) {
    state.SkipWithError(exception.what());
    return std::nullopt;
  }

  using benchmark::Counter;
  const auto to_seconds = [](duration time) { return std::chrono::duration<double>{time}.count(); };
  while (state.KeepRunningBatch(state.max_iterations)) {
    state.SetIterationTime(to_seconds(result.median) * static_cast<double>(state.max_iterations));
  }
  const auto set_counter = [&](const char* name, double value) {
    state.counters[name] = {value, Counter::kAvgThreads};
  };
  set_counter("gpu_low", to_seconds(result.low));
  set_counter("gpu_high", to_seconds(result.high));
  set_counter("samples", static_cast<double>(result.samples));
  set_counter("upper_bound", result.upper_bound ? 1 : 0);
  if (result.share_of_peak_bandwidth) set_counter("peak_share", *result.share_of_peak_bandwidth);
  if (options.bytes > 0) {
    state.counters["bytes_per_second"] = {options.bytes, Counter::kIsIterationInvariantRate};
  }
  if (options.flops > 0) {
    state.counters["flops_per_second"] = {options.flops, Counter::kIsIterationInvariantRate};
  }

  std::string label = result.l2 == cache::cold ? "cold L2" : "warm L2";
  if (result.stopped == stop_reason::time_limit) label += ", time limit reached";
  for (const std::string& note : result.notes) label += "; " + note;
  state.SetLabel(label);
  return result;
}

}  // namespace gputime
