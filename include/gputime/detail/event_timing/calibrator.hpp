#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/cuda/event_lease.hpp>
#include <gputime/detail/cuda/owned_stream.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/event_timing/interquartile_mean.hpp>
#include <gputime/detail/event_timing/reference_copies.hpp>
#include <gputime/detail/hidden_work_scope.hpp>
#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/time_sample.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

namespace gputime::detail {

/// Measures the cost of events with a minimal kernel. An event pair around the kernel measures its
/// duration plus the bias. Launched back to back, the kernel repeats with a period of its duration
/// plus a gap. Its duration is therefore between 0 and that period, and is estimated as half of it.
class GPUTIME_MAY_THROW calibrator {
 public:
  explicit calibrator(context& target)
      : copies_{target},
        stream_{target, CU_STREAM_NON_BLOCKING},
        lease_{target, 2 * deep_pair_count} {}

  /// Throws `gputime::error` if a driver call fails or the results are implausible.
  calibration measure_costs() {
    calibration costs;
    if (failure_scope::has_failed()) return costs;  // A member could not be constructed.
    measure_idle_pairs();  // Discarded, because the first launches on a stream are slow.
    const duration kernel_time = measure_kernel_period() / 2;
    costs.uncertainty = kernel_time;

    std::vector<duration> pair_times;
    std::vector<duration> empty_pair_times;
    run_queued_pairs(deep_pair_count);
    // The first pairs measure too little, and the last have few operations queued behind them.
    for (std::size_t i = deep_pair_count / 4; i < deep_pair_count * 4 / 5; ++i) {
      pair_times.push_back(lease_.get_elapsed_time(2 * i, 2 * i + 1));
      empty_pair_times.push_back(lease_.get_elapsed_time(2 * i + 1, 2 * i + 2));
    }
    costs.busy_bias = compute_interquartile_mean(std::exchange(pair_times, {})) - kernel_time;
    costs.empty_pair = compute_interquartile_mean(empty_pair_times);

    for (std::size_t round = 0; round < round_count; ++round) {
      run_queued_pairs(shallow_pair_count);
      for (std::size_t i = 0; i < shallow_pair_count; ++i) {
        pair_times.push_back(lease_.get_elapsed_time(2 * i, 2 * i + 1));
      }
    }
    costs.shallow_bias = compute_interquartile_mean(pair_times) - kernel_time;

    const auto [launch_time, excess_time] = measure_idle_pairs();
    costs.launch = launch_time;
    costs.idle_bias = launch_time + excess_time - kernel_time;
    costs.round_trip = measure_round_trip();
    costs.small_download = clamp_to_zero(measure_queued_downloads() - costs.empty_pair);
    costs.blocking_copy =
        clamp_to_zero(measure_blocking_downloads() - costs.empty_pair - costs.small_download);

    // Other work on the GPU makes the biases implausibly small, or inconsistent with each other.
    if (costs.shallow_bias <= kernel_time / 2 ||
        costs.shallow_bias > costs.busy_bias + kernel_time ||
        costs.idle_bias < costs.shallow_bias || costs.busy_bias > 4 * costs.shallow_bias) {
      raise_failure(error{"the device was too busy with other work"});
    }
    return costs;
  }

 private:
  static constexpr std::size_t deep_pair_count = 80;
  static constexpr std::size_t shallow_pair_count = 3;
  static constexpr std::size_t round_count = 8;
  static constexpr std::size_t idle_sample_count = 48;

  [[nodiscard]] CUevent get_event(std::size_t index) const { return lease_.events[index]; }

  void block_stream(duration time) const {
    static const decltype(&cuLaunchHostFunc) launch_host_function =
        driver_symbol{"cuLaunchHostFunc"};
    const CUhostFn sleep = [](void* nanoseconds) {
      std::this_thread::sleep_for(
          std::chrono::nanoseconds{reinterpret_cast<std::intptr_t>(nanoseconds)});
    };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the argument must outlive this object if it
    // throws.
    void* const argument = reinterpret_cast<void*>(static_cast<std::intptr_t>(time.count()));
    require_success(launch_host_function(stream_.get_handle(), sleep, argument));
  }

  /// Calls `enqueue_work` while a host function blocks the stream, then synchronizes. Retries
  /// with a longer one if it ended too early. `enqueue_work` must record event 0 first, and
  /// `launch_count` scales its duration.
  template <class Function>
  void run_on_blocked_stream(std::size_t launch_count, const Function& enqueue_work) {
    for (; blocking_time_per_launch_ < std::chrono::microseconds{200};
         blocking_time_per_launch_ *= 2) {
      block_stream(blocking_time_per_launch_ * static_cast<double>(launch_count + 2));
      enqueue_work();
      const bool was_blocked = is_event_pending(get_event(0));
      stream_.synchronize();
      if (was_blocked) return;
    }
    raise_failure(error{"kernel launches are not asynchronous; is CUDA_LAUNCH_BLOCKING set?"});
  }

  /// Runs `pair_count` kernels on a busy stream. Events 2i and 2i + 1 enclose kernel i.
  void run_queued_pairs(std::size_t pair_count) {
    run_on_blocked_stream(pair_count, [&] {
      for (std::size_t i = 0; i < pair_count; ++i) {
        stream_.record_event(get_event(2 * i));
        copies_.launch_kernel(stream_.get_handle());
        stream_.record_event(get_event(2 * i + 1));
      }
    });
  }

  /// Returns the period of back-to-back kernels. Subtracting a short run from a long one
  /// cancels the cost of the events.
  duration measure_kernel_period() {
    constexpr std::size_t extra_launch_count = 32;
    std::vector<duration> periods;
    run_on_blocked_stream(round_count * extra_launch_count / 2, [&] {
      stream_.record_event(get_event(0));
      for (std::size_t run = 0; run < round_count; ++run) {
        for (std::size_t i = 0; i < 1 + run % 2 * extra_launch_count; ++i) {
          copies_.launch_kernel(stream_.get_handle());
        }
        stream_.record_event(get_event(run + 1));
      }
    });
    for (std::size_t run = 0; run < round_count; run += 2) {
      periods.push_back(
          (lease_.get_elapsed_time(run + 1, run + 2) - lease_.get_elapsed_time(run, run + 1)) /
          extra_launch_count);
    }
    return compute_interquartile_mean(periods);
  }

  /// Returns the host time of a launch call, and the amount by which an event pair around that
  /// launch on an idle stream exceeds it.
  std::pair<duration, duration> measure_idle_pairs() {
    std::vector<duration> launch_times;
    std::vector<duration> excess_times;
    for (std::size_t i = 0; i < idle_sample_count; ++i) {
      stream_.record_event(get_event(0));
      const host_time start = get_host_time();
      copies_.launch_kernel(stream_.get_handle());
      const duration launch_time = get_host_time() - start;
      stream_.record_event(get_event(1));
      stream_.synchronize();
      launch_times.push_back(launch_time);
      excess_times.push_back(lease_.get_elapsed_time(0, 1) - launch_time);
    }
    return {compute_interquartile_mean(launch_times), compute_interquartile_mean(excess_times)};
  }

  duration measure_round_trip() {
    std::vector<duration> round_trips;
    for (std::size_t i = 0; i < round_count; ++i) {
      stream_.record_event(get_event(0));
      const host_time start = get_host_time();
      while (is_event_pending(get_event(0))) {
      }
      round_trips.push_back(get_host_time() - start);
    }
    return compute_interquartile_mean(round_trips);
  }

  /// Returns the time of an event pair around a small download on a busy stream.
  duration measure_queued_downloads() {
    run_on_blocked_stream(round_count, [&] {
      stream_.record_event(get_event(0));
      for (std::size_t i = 1; i <= round_count; ++i) {
        copies_.download_to_pinned(stream_.get_handle());
        stream_.record_event(get_event(i));
      }
    });
    std::vector<duration> pair_times;
    pair_times.reserve(round_count);
    for (std::size_t i = 0; i < round_count; ++i)
      pair_times.push_back(lease_.get_elapsed_time(i, i + 1));
    return compute_interquartile_mean(pair_times);
  }

  /// Returns the time of an event pair around a small download whose call waits for it.
  duration measure_blocking_downloads() {
    std::vector<duration> pair_times;
    for (std::size_t i = 0; i < 2 * round_count; ++i) {
      stream_.record_event(get_event(0));
      copies_.download_to_pageable(stream_.get_handle());
      stream_.record_event(get_event(1));
      stream_.synchronize();
      pair_times.push_back(lease_.get_elapsed_time(0, 1));
    }
    return compute_interquartile_mean(pair_times);
  }

  hidden_work_scope hidden_work_;
  reference_copies copies_;
  owned_stream stream_;
  event_lease lease_;
  duration blocking_time_per_launch_ = std::chrono::microseconds{10};
};

}  // namespace gputime::detail
