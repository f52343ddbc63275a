#pragma once

#include <gputime/detail/benchmark/benchmark_stream.hpp>
#include <gputime/detail/benchmark/median.hpp>
#include <gputime/detail/event_timing/event_correction.hpp>
#include <gputime/detail/event_timing/interquartile_mean.hpp>
#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/time_sample.hpp>
#include <gputime/measurement.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace gputime::detail {

/// The GPU time and host times of one run on an idle stream.
struct unblocked_run {
  time_sample gpu_time;
  duration setup_time{};    ///< Host time to submit the setup and the L2 flush.
  duration enqueue_time{};  ///< Host time to submit the body and its events.
  duration wall_time{};     ///< Host time of the whole run, including synchronization.
};

/// Runs bodies between pairs of events, either on an idle stream or behind a blocking kernel. The
/// blocking kernel spins for a fixed time, so it cannot deadlock whatever the host does. The
/// context must be current.
class GPUTIME_MAY_THROW GPUTIME_LOCAL benchmark_runner {
 public:
  static constexpr std::size_t max_batch_size = 64;

  benchmark_runner(context& owning_context, const measure_options& options)
      : stream_{owning_context, options,
                2 * (max_batch_size + reference_kernel_count + padding_kernel_count)} {}

  [[nodiscard]] benchmark_stream& get_stream() noexcept { return stream_; }
  [[nodiscard]] const benchmark_stream& get_stream() const noexcept { return stream_; }

  /// Returns the calibration with the most recent bias, or null if the context is not calibrated.
  [[nodiscard]] const calibration* get_calibration() const noexcept {
    return updated_calibration_ ? &*updated_calibration_ : stream_.get_context().get_calibration();
  }

  /// Returns the resolution of event times, as inferred from the `run_blocked` calls so far.
  [[nodiscard]] duration get_event_resolution() const noexcept {
    return duration{static_cast<double>(event_resolution_ns_)};
  }

  /// Makes `run_blocked` time the work of every stream, which is less precise. Returns false if it
  /// already did.
  bool enable_context_barrier() {
    if (std::exchange(uses_context_barrier_, true)) return false;
    reference_times_ = {};
    return true;
  }

  /// Runs `body` once on an idle stream.
  unblocked_run run_unblocked(const stream_work& body) {
    const host_time run_begin = get_host_time();
    stream_.enqueue_setup();
    const host_time setup_end = get_host_time();
    stream_.synchronize_device();

    const host_time enqueue_begin = get_host_time();
    stream_.begin_run(0);
    stream_.invoke_body(body);
    stream_.end_run(1);
    const duration enqueue_time = get_host_time() - enqueue_begin;
    stream_.synchronize_device();
    const duration wall_time = get_host_time() - run_begin;
    return {correct_unblocked_time(stream_.get_elapsed_time(0, 1), enqueue_time),
            setup_end - run_begin, enqueue_time, wall_time};
  }

  /// Runs each of `bodies` once behind one blocking kernel, and returns their times. Returns
  /// nullopt if the kernel ended before everything was submitted. `enqueue_time` is the expected
  /// host time to submit the runs, and the kernel's duration is scaled by `safety_factor`.
  /// `enqueue_time` excludes the first run's setup, which precedes the kernel and so may
  /// synchronize.
  std::optional<std::vector<time_sample>> run_blocked(const std::vector<const stream_work*>& bodies,
                                                      duration enqueue_time, double safety_factor) {
    const std::size_t run_count = bodies.size();
    // The calibrated bias suits a run that is alone, but does not include the barrier's cost.
    const bool should_update_bias =
        (run_count > 1 || uses_context_barrier_) && get_calibration() != nullptr;
    const std::size_t pair_count =
        run_count + (should_update_bias ? reference_kernel_count : 0) + padding_kernel_count;
    stream_.set_barrier_enabled(uses_context_barrier_);
    stream_.enqueue_setup();
    stream_.launch_blocking_kernel((enqueue_time + estimate_enqueue_time(pair_count - run_count)) *
                                   safety_factor);
    for (std::size_t i = 0; i < pair_count; ++i) {
      if (i > 0 && i < run_count) stream_.enqueue_setup();
      stream_.begin_run(2 * i);
      i < run_count ? stream_.invoke_body(*bodies[i]) : stream_.launch_reference_kernel();
      stream_.end_run(2 * i + 1);
    }
    stream_.set_barrier_enabled(true);
    const bool was_blocked = stream_.is_pending(0);
    stream_.synchronize_device();
    if (!was_blocked) return std::nullopt;

    for (std::size_t i = 2 * run_count; i + 1 < 2 * pair_count; ++i) {
      event_resolution_ns_ =
          std::gcd(event_resolution_ns_, std::llround(stream_.get_elapsed_time(i, i + 1).count()));
    }
    if (should_update_bias) update_bias(run_count);
    std::vector<time_sample> times;
    times.reserve(run_count);
    for (std::size_t i = 0; i < run_count; ++i) {
      times.push_back(correct_blocked_time(stream_.get_elapsed_time(2 * i, 2 * i + 1)));
    }
    return times;
  }

 private:
  // Empty kernels follow each batch. The reference kernels measure the current cost of events.
  // Events cost less near the end of a queue, so the padding kernels occupy those positions.
  static constexpr std::size_t reference_kernel_count = 8;
  static constexpr std::size_t padding_kernel_count = 12;

  [[nodiscard]] duration estimate_enqueue_time(std::size_t empty_run_count) const {
    const duration launch_time =
        get_calibration() != nullptr ? get_calibration()->launch : std::chrono::microseconds{10};
    return (uses_context_barrier_ ? 2.5 : 2.0) * launch_time *
           static_cast<double>(empty_run_count + 1);
  }

  [[nodiscard]] time_sample correct_blocked_time(duration elapsed) const {
    const calibration* const costs = get_calibration();
    if (costs == nullptr) return {elapsed, duration::zero(), true};
    if (elapsed < get_min_work_duration(*costs)) return {};
    return time_sample::make_exact(clamp_to_zero(elapsed - costs->busy_bias));
  }

  /// The GPU may have waited for the host during all of `enqueue_time`.
  [[nodiscard]] time_sample correct_unblocked_time(duration elapsed, duration enqueue_time) const {
    constexpr double max_negligible_fraction = 0.005;
    const calibration* const costs = get_calibration();
    if (costs == nullptr) return {elapsed, duration::zero(), true};
    const duration time = clamp_to_zero(elapsed - costs->shallow_bias);
    if (enqueue_time <= max_negligible_fraction * time) return time_sample::make_exact(time);
    return {time + costs->uncertainty, clamp_to_zero(time - enqueue_time), true};
  }

  /// Remeasures the bias from the reference kernels, which start at event pair `first_pair_index`.
  /// The bias drifts by 2% of a 10 µs kernel, and is the same around an empty kernel.
  void update_bias(std::size_t first_pair_index) {
    std::vector<duration> pair_times;
    for (std::size_t i = first_pair_index; i < first_pair_index + reference_kernel_count; ++i) {
      pair_times.push_back(stream_.get_elapsed_time(2 * i, 2 * i + 1));
    }
    reference_times_.add(compute_interquartile_mean(pair_times).count());
    if (!updated_calibration_) updated_calibration_ = *get_calibration();
    updated_calibration_->busy_bias =
        duration{reference_times_.get_median()} - updated_calibration_->uncertainty;
  }

  benchmark_stream stream_;
  bool uses_context_barrier_ = false;
  long long event_resolution_ns_ = 0;
  running_median reference_times_;
  std::optional<calibration> updated_calibration_;  ///< With the bias from `reference_times_`.
};

}  // namespace gputime::detail
