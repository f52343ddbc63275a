#pragma once

#include <gputime/detail/benchmark/benchmark_runner.hpp>
#include <gputime/detail/benchmark/warmup.hpp>
#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace gputime::detail {

/// A body that is being measured.
struct benchmark_case {
  const stream_work* body = nullptr;
  warmup_statistics warmup;
  /// Why the body cannot run behind a blocking kernel, or null if it can.
  const char* unblocked_reason = nullptr;
  std::vector<time_sample> batch_times;  ///< Its times in the most recent batch.
  bool has_unjoined_work = false;
  bool has_host_function = false;
};

/// Collects batches of samples from one or two bodies. In order of preference, it runs a whole
/// batch behind one blocking kernel, each run behind its own, or a body on an idle stream.
class GPUTIME_MAY_THROW GPUTIME_LOCAL batch_sampler {
 public:
  batch_sampler(benchmark_runner& runner, std::vector<benchmark_case>& cases)
      : runner_{runner}, cases_{cases} {
    duration enqueue_time{};
    duration wall_time{};
    for (benchmark_case& benchmark : cases_) {
      if (detect_unordered_work(benchmark)) {
        if (runner_.get_stream().can_join_streams()) {
          runner_.enable_context_barrier();
        } else {
          benchmark.unblocked_reason = unordered_work_reason;
        }
      }
      enqueue_time += benchmark.warmup.setup_time + benchmark.warmup.enqueue_time;
      wall_time += benchmark.warmup.wall_time;
    }
    // Short batches fit in a stream's queue, and let the stopping criterion be evaluated often.
    const double rounds_within_limits =
        std::min(max_batch_enqueue_time / enqueue_time, max_batch_wall_time / wall_time);
    round_count_ =
        static_cast<std::size_t>(std::clamp(rounds_within_limits, 1.0, double{max_round_count}));
    blocks_whole_batch_ = round_count_ > 1 && std::none_of(cases_.begin(), cases_.end(),
                                                           [](const benchmark_case& benchmark) {
                                                             return benchmark.unblocked_reason;
                                                           });
    if (runner_.get_stream().has_synchronizing_setup()) {
      blocks_whole_batch_ = false;
      round_count_ = std::min(round_count_, max_individual_round_count);
    }
  }

  /// Fills the `batch_times` of each case. Returns false if a body had to stop using the blocking
  /// kernel, so that earlier batches are not comparable with later ones.
  [[nodiscard]] bool collect_batch() {
    for (benchmark_case& benchmark : cases_) benchmark.batch_times.clear();
    const std::vector<scheduled_run> schedule = create_schedule();
    if (blocks_whole_batch_) blocks_whole_batch_ = try_run_blocked(schedule);
    return blocks_whole_batch_ ||
           std::all_of(schedule.begin(), schedule.end(),
                       [this](const scheduled_run& run) { return try_run_individually(run); });
  }

 private:
  struct scheduled_run {
    benchmark_case* benchmark;
    bool is_measured;  ///< False for a run that only warms the caches.
  };

  static constexpr std::size_t max_round_count = benchmark_runner::max_batch_size / 4;
  static constexpr std::size_t max_individual_round_count = 3;
  static constexpr duration max_batch_enqueue_time = std::chrono::microseconds{300};
  static constexpr duration max_batch_wall_time = std::chrono::milliseconds{2};
  static constexpr duration max_blocking_time = std::chrono::milliseconds{50};
  /// From this run time on, warming the caches and blocking the stream make a negligible
  /// difference.
  static constexpr duration long_run_threshold = std::chrono::milliseconds{10};
  static constexpr double min_safety_factor = 1.3;
  static constexpr int max_attempts = 4;

  static constexpr const char* blocking_failed_reason =
      "it synchronizes with the GPU, overflows the stream's queue or is slow to submit";
  static constexpr const char* unordered_work_reason =
      "some of its work does not wait for the stream";

  /// Orders each round randomly, so that neither drift nor queue position favors a body. A run that
  /// follows the other body starts with that body's data in the caches, so it is not measured.
  std::vector<scheduled_run> create_schedule() {
    std::vector<scheduled_run> schedule;
    for (std::size_t round = 0; round < round_count_; ++round) {
      const std::size_t first_index = generate_random_bit();
      for (std::size_t i = 0; i < cases_.size(); ++i) {
        benchmark_case* const benchmark = &cases_[(first_index + i) % cases_.size()];
        const bool follows_other_body =
            schedule.empty() ? cases_.size() > 1 : schedule.back().benchmark != benchmark;
        if (follows_other_body && benchmark->warmup.gpu_time < long_run_threshold) {
          schedule.push_back({benchmark, false});
        }
        schedule.push_back({benchmark, true});
      }
    }
    return schedule;
  }

  /// Knuth's linear congruential generator; <random> would slow the compilation of every includer.
  std::size_t generate_random_bit() noexcept {
    rng_state_ = rng_state_ * 6'364'136'223'846'793'005U + 1'442'695'040'888'963'407U;
    return rng_state_ >> 63U;
  }

  /// Returns false, and sets `unblocked_reason`, if the body fails to run behind a blocking kernel.
  bool try_run_individually(const scheduled_run& run) {
    if (run.benchmark->unblocked_reason != nullptr) {
      store_sample(run, runner_.run_unblocked(*run.benchmark->body).gpu_time);
    } else if (!try_run_blocked({run})) {
      run.benchmark->unblocked_reason = blocking_failed_reason;
      return false;
    }
    return true;
  }

  /// Runs `schedule` behind one blocking kernel. The kernel can also end too early because this
  /// thread was preempted, so longer kernels are tried before this returns false.
  bool try_run_blocked(const std::vector<scheduled_run>& schedule) {
    std::vector<const stream_work*> bodies;
    duration enqueue_time = -schedule.front().benchmark->warmup.setup_time;
    for (const scheduled_run& run : schedule) {
      bodies.push_back(run.benchmark->body);
      enqueue_time += run.benchmark->warmup.setup_time + run.benchmark->warmup.enqueue_time;
    }
    for (int attempt = 0;
         attempt < max_attempts && enqueue_time * safety_factor_ <= max_blocking_time;
         ++attempt, safety_factor_ *= 2) {
      if (const auto times = runner_.run_blocked(bodies, enqueue_time, safety_factor_)) {
        for (std::size_t i = 0; i < schedule.size(); ++i) store_sample(schedule[i], (*times)[i]);
        safety_factor_ = (safety_factor_ + min_safety_factor) / 2;
        return true;
      }
    }
    safety_factor_ = min_safety_factor;
    return false;
  }

  static void store_sample(const scheduled_run& run, const time_sample& time) {
    if (run.is_measured) run.benchmark->batch_times.push_back(time);
  }

  /// Detects work on another stream that the body joins, but did not fork from its own stream. Such
  /// work overlaps the blocking kernel, so the measured time shrinks behind a kernel that is as
  /// long as the run.
  bool detect_unordered_work(const benchmark_case& benchmark) {
    constexpr double min_expected_fraction = 0.8;
    const warmup_statistics& warmup = benchmark.warmup;
    if (runner_.get_calibration() == nullptr || warmup.gpu_time >= long_run_threshold) return false;
    const duration min_expected_time = min_expected_fraction * warmup.min_gpu_time.lower_bound -
                                       runner_.get_calibration()->round_trip;
    if (min_expected_time <= duration::zero()) return false;
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      const auto times = runner_.run_blocked(
          {benchmark.body}, warmup.enqueue_time + warmup.gpu_time, min_safety_factor);
      if (!times || times->front().value >= min_expected_time) return false;
    }
    return true;
  }

  benchmark_runner& runner_;
  std::vector<benchmark_case>& cases_;
  std::size_t round_count_ = 1;
  bool blocks_whole_batch_ = false;
  double safety_factor_ = min_safety_factor;
  std::uint64_t rng_state_ = static_cast<std::uint64_t>(get_host_time().time_since_epoch().count());
};

}  // namespace gputime::detail
