// Finds work that a body does not submit to its stream before it returns.
#pragma once

#include <gputime/detail/benchmark/benchmark_runner.hpp>
#include <gputime/detail/benchmark/measurement_error.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/format_duration.hpp>
#include <gputime/detail/host_clock.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

namespace gputime::detail {

/// How long a probe waits, after the body has returned, for another thread to submit work.
inline constexpr std::chrono::microseconds late_work_timeout{750};

struct stream_probe_result {
  bool has_unjoined_work = false;  ///< Work on another stream ended after that on the body's.
  bool has_late_work = false;      ///< So did work that was submitted after the body had returned.
};

/// Runs `body` behind a blocking kernel that also blocks every other stream, and outlasts
/// `late_work_timeout`. Work of any length then shows as a gap between two events. Returns nullopt
/// if the kernel ended too early.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline std::optional<stream_probe_result> run_stream_probe(
    benchmark_stream& stream, const stream_work& body, duration blocking_time,
    duration min_work_time) {
  stream.enqueue_setup();
  stream.launch_blocking_kernel(blocking_time);
  stream.begin_run(0);
  stream.invoke_body(body);
  stream.record_event(1);
  stream.end_run(2);
  std::this_thread::sleep_for(late_work_timeout);
  stream.end_run(3);
  const bool was_blocked = stream.is_pending(0);
  stream.synchronize_device();
  if (!was_blocked) return std::nullopt;
  return stream_probe_result{stream.get_elapsed_time(1, 2) >= min_work_time,
                             stream.get_elapsed_time(2, 3) >= min_work_time};
}

/// Repeats the probe to confirm what it finds, because another process can also cause a gap.
/// Returns nullopt if it cannot run. `enqueue_time` is the host time to submit `body`.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline std::optional<stream_probe_result> probe_streams(
    benchmark_runner& runner, const stream_work& body, duration enqueue_time) {
  constexpr int max_attempts = 6;
  const calibration* const costs = runner.get_calibration();
  if (costs == nullptr || !runner.get_stream().can_join_streams()) return std::nullopt;
  duration blocking_time = 1.25 * (enqueue_time + late_work_timeout);
  int probe_count = 0;
  int unjoined_count = 0;
  int late_count = 0;
  for (int attempt = 0; attempt < max_attempts && late_count < 2; ++attempt) {
    const auto result =
        run_stream_probe(runner.get_stream(), body, blocking_time, get_min_work_duration(*costs));
    if (!result) {
      blocking_time *= 2;
      continue;
    }
    ++probe_count;
    unjoined_count += result->has_unjoined_work ? 1 : 0;
    late_count += result->has_late_work ? 1 : 0;
    if (late_count == 0 && (unjoined_count == 0 || probe_count > 1)) break;
  }
  if (probe_count == 0) return std::nullopt;
  return stream_probe_result{unjoined_count > 1, late_count > 1};
}

/// Runs `body`, and returns the longest time for which the device is busy from the end of the
/// stream's work until `late_work_timeout` later.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline duration measure_trailing_busy_time(
    benchmark_stream& stream, const stream_work& body) {
  stream.enqueue_setup();
  stream.invoke_body(body);
  stream.end_run(0);
  stream.synchronize();
  duration busy_time{};
  const host_time deadline = get_host_time() + late_work_timeout;
  for (host_time begin = get_host_time(); begin < deadline; begin = get_host_time()) {
    stream.synchronize_device();
    busy_time = std::max(busy_time, get_host_time() - begin);
  }
  return busy_time;
}

/// A coarser check, for where `probe_streams` cannot run. Throws if each of several runs of `body`,
/// which takes `gpu_time`, leaves the device busy after the stream has finished.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline void reject_trailing_work(benchmark_stream& stream,
                                                                 const stream_work& body,
                                                                 duration gpu_time) {
  constexpr duration max_idle_synchronization_time = std::chrono::microseconds{25};
  constexpr int run_count = 5;
  duration busy_time{};
  for (int run = 0; run < run_count; ++run) {
    busy_time = measure_trailing_busy_time(stream, body);
    if (busy_time <= std::max(max_idle_synchronization_time, gpu_time / 100)) return;
  }
  throw_error(make_measurement_error(
      "the device stays busy for " + format_duration(busy_time) +
      " after the stream has finished, with work from another stream or thread. Before the body "
      "returns, make the stream that is passed to it wait for all of its work, and let no other "
      "thread use the GPU"));
}

}  // namespace gputime::detail
