#pragma once

#include <gputime/detail/benchmark/batch_sampler.hpp>
#include <gputime/detail/benchmark/benchmark_runner.hpp>
#include <gputime/detail/benchmark/host_function_probe.hpp>
#include <gputime/detail/benchmark/measurement_error.hpp>
#include <gputime/detail/benchmark/measurement_notes.hpp>
#include <gputime/detail/benchmark/median.hpp>
#include <gputime/detail/benchmark/option_validation.hpp>
#include <gputime/detail/benchmark/run_time_distribution.hpp>
#include <gputime/detail/benchmark/stream_probe.hpp>
#include <gputime/detail/benchmark/warmup.hpp>
#include <gputime/detail/cuda/context_initialization.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/event_timing/context_calibration.hpp>
#include <gputime/device.hpp>
#include <gputime/measurement.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace gputime::detail {

/// The implementation of `measure` (one body) and `compare` (two). Runs in one batch share the
/// GPU's state and are not independent, so each batch contributes one value to the statistics: its
/// median.
class GPUTIME_MAY_THROW GPUTIME_LOCAL benchmark_session {
 public:
  /// Validates the arguments, calibrates the context and warms up each of `bodies`.
  benchmark_session(const std::vector<const stream_work*>& bodies, const measure_options& options)
      : options_{options},
        context_{validate_and_get_context(bodies, options)},
        scope_{context_.get_handle()},
        runner_{context_, options} {
    calibration_error_ = catch_failure([this] { calibrate_context(context_); }).value_or("");
    for (const stream_work* body : bodies) runner_.run_unblocked(*body);  // Loads its kernels.

    deadline_ = get_host_time() + options.time_limit;
    const auto body_count = static_cast<double>(bodies.size());
    for (const stream_work* body : bodies) {
      const warmup_statistics warmup = run_warmup(runner_, *body, options.warm_up / body_count,
                                                  options.time_limit / (4 * body_count));
      cases_.push_back({body, warmup, nullptr, {}});
    }
  }

  /// Collects batches until the estimate reaches the requested precision or the time limit expires.
  /// The estimate is the time for one body, and the ratio of the times for two.
  void collect_samples() {
    // Times vary from one millisecond to the next, so a narrow interval before this is by chance.
    const host_time earliest_stop = get_host_time() + std::chrono::milliseconds{8};
    batch_sampler sampler{runner_, cases_};
    for (bool is_probed = false;;) {
      if (!sampler.collect_batch()) {
        statistics_.clear();
        ratios_ = {};
        continue;
      }
      if (!std::exchange(is_probed, true) && !probe_bodies()) continue;
      accumulate_batch();
      is_precise_ = is_estimate_precise();
      if (get_host_time() >= (is_precise_ ? std::min(earliest_stop, deadline_) : deadline_)) break;
    }
    for (const case_statistics& statistics : statistics_) require_work(statistics);
  }

  /// Whether the mean times of two bodies are in the opposite order to their medians.
  [[nodiscard]] bool do_means_contradict_medians() const {
    const case_statistics& a = statistics_.front();
    const case_statistics& b = statistics_.back();
    return (a.times.is_skewed(a.get_median()) || b.times.is_skewed(b.get_median())) &&
           (a.times.get_mean() < b.times.get_mean()) != (ratios_.get_median() > 1);
  }

  /// Estimates the time of the second body divided by that of the first.
  [[nodiscard]] median_estimate estimate_ratio() const {
    const median_estimate ratio = ratios_.get_estimate(options_.confidence);
    const auto compute_relative_error = [this](std::size_t case_index) {
      return compute_quantization_error(case_index) / estimate_time(case_index).median;
    };
    return ratio.widen_interval(ratio.median *
                                std::hypot(compute_relative_error(0), compute_relative_error(1)));
  }

  [[nodiscard]] measurement get_measurement(std::size_t case_index) const {
    const median_estimate time = estimate_time(case_index);
    measurement result;
    result.median = duration{time.median};
    result.low = duration{time.low};
    result.high = duration{time.high};
    result.confidence = time.confidence;
    result.mean = statistics_[case_index].times.get_mean();
    result.samples = statistics_[case_index].times.get_count();
    result.stopped = is_precise_ ? stop_reason::precision : stop_reason::time_limit;
    result.l2 = options_.l2;
    result.gated = cases_[case_index].unblocked_reason == nullptr;
    result.upper_bound =
        statistics_[case_index].is_upper_bound || cases_[case_index].has_host_function;
    if (runner_.get_calibration() != nullptr) result.bias = runner_.get_calibration()->busy_bias;
    add_throughput(result);
    result.notes = create_notes(result, cases_[case_index], statistics_[case_index].times,
                                {options_.confidence, calibration_error_,
                                 runner_.get_stream().get_failure_monitor().get_initial_error()});
    return result;
  }

 private:
  struct case_statistics {
    running_median batch_medians;
    run_time_distribution times;
    bool is_upper_bound = false;

    [[nodiscard]] duration get_median() const { return duration{batch_medians.get_median()}; }
  };

  static context& validate_and_get_context(const std::vector<const stream_work*>& bodies,
                                           const measure_options& options) {
    validate_options(options);
    for (const stream_work* body : bodies) {
      if (!*body) throw_error(make_measurement_error("the body is an empty function"));
    }
    CUstream stream = resolve_default_stream<false>(options.stream);
    if (is_capturing(stream)) throw_error(make_measurement_error("a stream is being captured"));
    return get_or_create_context(stream, "gputime cannot measure");
  }

  /// Looks for work that the event pairs miss or overcount. The time limit excludes these runs.
  /// Returns false if the first batch missed work, and must be discarded.
  bool probe_bodies() {
    bool is_batch_valid = true;
    const host_time probe_begin = get_host_time();
    for (benchmark_case& benchmark : cases_) {
      const stream_work& body = *benchmark.body;
      const bool is_gated = benchmark.unblocked_reason == nullptr;
      const auto probe =
          is_gated ? probe_streams(runner_, body, benchmark.warmup.enqueue_time) : std::nullopt;
      if (!probe) {
        reject_trailing_work(runner_.get_stream(), body, benchmark.warmup.gpu_time);
      } else if (probe->has_late_work) {
        throw_error(make_measurement_error(
            "another thread submits GPU work after the body has returned. Make the body wait "
            "until all of its work is submitted, and let no other thread use the GPU"));
      }
      benchmark.has_unjoined_work = probe && probe->has_unjoined_work;
      if (benchmark.has_unjoined_work && runner_.enable_context_barrier()) is_batch_valid = false;
      benchmark.has_host_function =
          is_gated && detect_host_function(runner_.get_stream(), body, benchmark.warmup.wall_time);
    }
    deadline_ += get_host_time() - probe_begin;
    return is_batch_valid;
  }

  void accumulate_batch() {
    statistics_.resize(cases_.size());
    std::vector<duration> medians;
    for (std::size_t case_index = 0; case_index < cases_.size(); ++case_index) {
      case_statistics& statistics = statistics_[case_index];
      std::vector<duration> times;
      for (const time_sample& sample : cases_[case_index].batch_times) {
        times.push_back(sample.value);
        statistics.times.add(sample.value);
        statistics.is_upper_bound |= sample.is_upper_bound;
      }
      const bool has_work = compute_interpolated_median(times, {}) > duration::zero();
      medians.push_back(has_work
                            ? compute_interpolated_median(times, runner_.get_event_resolution())
                            : duration::zero());
      statistics.batch_medians.add(medians.back().count());
    }
    ratios_.add(medians.back() / std::max(medians.front(), duration{1}));
  }

  [[nodiscard]] bool is_estimate_precise() const {
    bool has_work = true;
    for (const case_statistics& statistics : statistics_) {
      if (statistics.times.needs_more_runs(statistics.get_median(), options_.precision)) {
        return false;
      }
      has_work &= statistics.get_median() > duration::zero();
    }
    const median_estimate estimate =
        cases_.size() == 1 || !has_work ? estimate_time(0) : estimate_ratio();
    return estimate.confidence >= options_.confidence &&
           (!has_work || estimate.meets_precision(options_.precision));
  }

  static void require_work(const case_statistics& statistics) {
    if (statistics.get_median() > duration::zero()) return;
    const auto skew = statistics.times.describe_skew(duration::zero());
    throw_error(make_measurement_error(
        skew ? "the body queued no work in most runs: " + *skew +
                   ". Make each run of the body do a whole period of the work"
             : "the body queued no work on the stream that was passed to it"));
  }

  /// Returns the uncertainty, in nanoseconds, that the events' resolution leaves even if all
  /// samples are equal.
  [[nodiscard]] double compute_quantization_error(std::size_t case_index) const {
    return runner_.get_event_resolution().count() /
           std::sqrt(static_cast<double>(statistics_[case_index].times.get_count()));
  }

  [[nodiscard]] median_estimate estimate_time(std::size_t case_index) const {
    return statistics_[case_index]
        .batch_medians.get_estimate(options_.confidence)
        .widen_interval(compute_quantization_error(case_index));
  }

  void add_throughput(measurement& result) const {
    const double nanoseconds = result.median.count();
    if (options_.flops > 0) result.gigaflops_per_second = options_.flops / nanoseconds;
    if (options_.bytes <= 0) return;
    result.gigabytes_per_second = options_.bytes / nanoseconds;
    if (const auto peak_bandwidth = get_peak_bandwidth(context_.get_device())) {
      result.share_of_peak_bandwidth = *result.gigabytes_per_second * 1e9 / *peak_bandwidth;
    }
  }

  const measure_options& options_;
  context& context_;
  context_scope scope_;
  benchmark_runner runner_;
  std::string calibration_error_;
  host_time deadline_;
  std::vector<benchmark_case> cases_;
  std::vector<case_statistics> statistics_;  ///< Indexed like `cases_`.
  running_median ratios_;
  bool is_precise_ = false;
};

}  // namespace gputime::detail
