#pragma once

#include <gputime/detail/benchmark/benchmark_runner.hpp>
#include <gputime/detail/benchmark/median.hpp>
#include <gputime/detail/host_clock.hpp>

#include <algorithm>
#include <chrono>
#include <vector>

namespace gputime::detail {

/// The result of warming up a body. The first four members are the medians of the corresponding
/// `unblocked_run` members over the last window of runs.
struct warmup_statistics {
  duration gpu_time{};
  duration setup_time{};
  duration enqueue_time{};
  duration wall_time{};
  /// The minimum of each member over all runs.
  time_sample min_gpu_time{duration::max(), duration::max(), true};
  bool is_stable = false;  ///< The last window was not faster than earlier ones.
};

/// Runs `body` until it stops getting faster or `max_time` has passed, but for at least `min_time`.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline warmup_statistics run_warmup(benchmark_runner& runner,
                                                                    const stream_work& body,
                                                                    duration min_time,
                                                                    duration max_time) {
  constexpr duration window_duration = std::chrono::microseconds{250};
  constexpr double min_relative_improvement = 0.01;
  constexpr int required_stable_windows = 2;

  const host_time warmup_begin = get_host_time();
  warmup_statistics statistics;
  duration best_time = duration::max();
  std::vector<unblocked_run> runs;
  const auto compute_median = [&runs](auto get_field) {
    std::vector<duration> values(runs.size());
    std::transform(runs.begin(), runs.end(), values.begin(), get_field);
    return compute_interpolated_median(values, {});
  };
  for (int stable_window_count = 0;;) {
    runs.clear();
    const host_time window_begin = get_host_time();
    do {
      runs.push_back(runner.run_unblocked(body));
      time_sample& minimum = statistics.min_gpu_time;
      minimum.value = std::min(minimum.value, runs.back().gpu_time.value);
      minimum.lower_bound = std::min(minimum.lower_bound, runs.back().gpu_time.lower_bound);
    } while (get_host_time() - window_begin < window_duration);

    statistics.gpu_time =
        compute_median([](const unblocked_run& run) { return run.gpu_time.value; });
    const bool has_improved = statistics.gpu_time < best_time * (1 - min_relative_improvement);
    stable_window_count = has_improved ? 0 : stable_window_count + 1;
    best_time = std::min(best_time, statistics.gpu_time);
    const duration elapsed = get_host_time() - warmup_begin;
    if (elapsed >= min_time &&
        (stable_window_count >= required_stable_windows || elapsed >= max_time)) {
      statistics.is_stable = stable_window_count > 0;
      break;
    }
  }
  statistics.setup_time = compute_median([](const unblocked_run& run) { return run.setup_time; });
  statistics.enqueue_time =
      compute_median([](const unblocked_run& run) { return run.enqueue_time; });
  statistics.wall_time = compute_median([](const unblocked_run& run) { return run.wall_time; });
  return statistics;
}

}  // namespace gputime::detail
