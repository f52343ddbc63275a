// The accuracy, run time and repeatability of `measure` and `compare`.
#include <harness/child_job.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/kernels.hpp>
#include <support/reference_time.hpp>
#include <support/workloads.hpp>

#include <gputime/compare.hpp>
#include <gputime/measure.hpp>

#include <cmath>
#include <numeric>

namespace bench {
namespace {

constexpr double error_target = 300;
constexpr double time_target = 20e6;

gputime::stream_work make_spin_body(std::chrono::nanoseconds duration) {
  return [duration](cudaStream_t stream) { launch_spin_on(stream, duration); };
}

/// A workload enqueues on the main stream, so the body ignores its stream argument.
gputime::stream_work make_workload_body(const workload_spec& workload) {
  return [call = workload.call](cudaStream_t) { call(); };
}

gputime::measure_options make_main_stream_options(gputime::duration time_limit) {
  gputime::measure_options options;
  options.stream = get_main_stream();
  options.time_limit = time_limit;
  return options;
}

metric_map run_measure(const gputime::stream_work& body,
                       const gputime::measure_options& options = {}) {
  const double start = read_wall_clock();
  const gputime::measurement result = gputime::measure(body, options);
  return {{"wall", read_wall_clock() - start},
          {"median", result.median.count()},
          {"width", (result.high - result.low).count()},
          {"bias", result.bias.value_or(0ns).count()},
          {"samples", result.samples},
          {"precise", result.stopped == gputime::stop_reason::precision},
          {"gated", result.gated},
          {"notes", result.notes.size()}};
}

void benchmark_10us_kernel() {
  const workload_spec workload = make_spin_workload(10us, busy_stream);
  const double reference_time = get_reference_time(workload);
  const auto measure_baseline_error = [&](const timer_ptr& timer) {
    return run_workload(workload, *timer).at("median") - reference_time;
  };
  const std::string baseline =
      format_event_baselines(measure_baseline_error(make_synchronous_timer()),
                             measure_baseline_error(make_event_pair_timer()));

  std::vector<double> medians;
  std::vector<double> wall_times;
  for (int i = 0; i < 10; ++i) {
    const metric_map metrics = run_measure(make_spin_body(10us));
    set_counters(std::to_string(i), metrics);
    medians.push_back(metrics.at("median"));
    wall_times.push_back(metrics.at("wall"));
  }
  set_counter("reference", reference_time);
  const double error = compute_median(medians) - reference_time;
  const double max_median = *std::max_element(medians.begin(), medians.end());
  const double relative_range = (max_median - compute_minimum(medians)) / compute_median(medians);
  report_result({"measure, 10 µs: error", baseline, format_us(error), format_us(error_target),
                 std::abs(error) <= error_target});
  report_result({"measure, 10 µs: time to a result", "", format_ms(compute_median(wall_times)),
                 format_ms(time_target), compute_median(wall_times) <= time_target});
  report_result({"measure, 10 µs: range of ten repeats", "", format_percent(relative_range),
                 format_percent(0.01), relative_range <= 0.01});
}

/// Starts with a context, but with no calibration and no kernel loaded.
const child_job measure_job{"measure", [](const std::string& /*argument*/) {
                              GPUTIME_CHECK(cudaFree(nullptr));
                              metric_map first_metrics = run_measure(make_spin_body(10us));
                              first_metrics["second_wall"] =
                                  run_measure(make_spin_body(10us)).at("wall");
                              return first_metrics;
                            }};

void benchmark_first_call() {
  const metric_map metrics = measure_interleaved(
      3, [](const char* argument) { return measure_job.run(argument); }, "first")[0];
  set_counters("first", metrics);
  report_result({"measure, 10 µs: first call of a process", "", format_ms(metrics.at("wall")),
                 format_ms(time_target), metrics.at("wall") <= time_target});
}

void benchmark_measure_errors(gputime::cache l2) {
  const bool is_cold = l2 == gputime::cache::cold;
  const auto measure_error = [&](const workload_spec& workload, double reference_time) {
    auto options = make_main_stream_options(reference_time < 1e6 ? 40ms : 300ms);
    options.l2 = l2;
    metric_map metrics = run_measure(make_workload_body(workload), options);
    metrics["error"] = metrics.at("median") - reference_time;
    set_counters(workload.name, metrics);
    return std::abs(metrics.at("error"));
  };
  const auto get_expected_time = [&](const workload_spec& workload) {
    return get_reference_time(is_cold ? make_cold_cache_workload(workload) : workload);
  };

  std::vector<workload_spec> workloads =
      is_cold ? make_single_kernel_workloads() : make_small_workloads(busy_stream);
  if (!is_cold)
    std::transform(long_spin_durations.begin(), long_spin_durations.end(), back_inserter(workloads),
                   make_long_spin_workload);
  // This kernel is too long to trace, so its reference time is its requested duration plus the
  // excess that CUPTI measures for a shorter spin kernel.
  double worst_relative_error =
      measure_error(make_long_spin_workload(100ms),
                    get_expected_time(make_long_spin_workload(200us)) + 99.8e6) /
      100e6;
  std::vector<double> small_kernel_errors;
  for (const workload_spec& workload : workloads) {
    const double absolute_error = measure_error(workload, get_expected_time(workload));
    if (get_expected_time(workload) < 100e3) {
      small_kernel_errors.push_back(absolute_error);
    } else {
      worst_relative_error =
          std::max(worst_relative_error, absolute_error / get_expected_time(workload));
    }
  }
  const double mean = std::accumulate(small_kernel_errors.begin(), small_kernel_errors.end(), 0.0) /
                      static_cast<double>(small_kernel_errors.size());
  const double worst = *std::max_element(small_kernel_errors.begin(), small_kernel_errors.end());
  const std::string label = is_cold ? "measure, cold" : "measure, warm";
  report_result({label + ": small, mean/worst error", "",
                 fmt::format("{:.2f} / {}", mean / 1e3, format_us(worst)),
                 "mean " + format_us(error_target), mean <= error_target});
  constexpr double relative_error_target = error_target / 200e3;
  report_result({label + ": 0.2 to 100 ms, worst error", "", format_percent(worst_relative_error),
                 format_percent(relative_error_target),
                 worst_relative_error <= relative_error_target});
}

/// Compares `a` with `b` `comparison_count` times, and returns how many comparisons found a
/// difference. Sets counters to the means of their results.
int count_differences(const std::string& name, int comparison_count, const gputime::stream_work& a,
                      const gputime::stream_work& b) {
  metric_map means;
  int difference_count = 0;
  for (int i = 0; i < comparison_count; ++i) {
    const double start = read_wall_clock();
    const gputime::comparison result = gputime::compare(a, b, make_main_stream_options(25ms));
    difference_count += result.different;
    for (const auto& [key, value] :
         metric_map{{"wall", read_wall_clock() - start},
                    {"different", result.different},
                    {"excess_ppm", (result.ratio - 1) * 1e6},
                    {"width_ppm", (result.high - result.low) * 1e6},
                    {"confidence", result.confidence},
                    {"samples", result.a.samples},
                    {"precise", result.stopped == gputime::stop_reason::precision}}) {
      means[key] += value / comparison_count;
    }
  }
  set_counters(name, means);
  return difference_count;
}

void benchmark_compare() {
  // A spin kernel runs about 1 µs longer than its requested duration.
  const int difference_count =
      count_differences("two_percent", 10, make_spin_body(9us), make_spin_body(9200ns));
  report_result({"compare, 10 µs: detects a 2% difference", "",
                 fmt::format("{} of 10", difference_count), "10 of 10", difference_count == 10});

  const std::vector<workload_spec> workloads = make_small_workloads(idle_stream);
  const auto axpy = make_workload_body(
      *std::find_if(workloads.begin(), workloads.end(),
                    [](const workload_spec& workload) { return workload.name == "axpy_4m"; }));
  const int false_positive_count =
      count_differences("same_spin", 50, make_spin_body(10us), make_spin_body(10us)) +
      count_differences("same_axpy", 50, axpy, axpy);
  report_result({"compare: false positives", "", fmt::format("{} of 100", false_positive_count),
                 "5 of 100", false_positive_count <= 5});
}

const benchmark_registration measure_entries[]{
    {"measure/10us", required_hardware::gpu, benchmark_10us_kernel},
    {"measure/first", required_hardware::gpu, benchmark_first_call},
    {"measure/warm", required_hardware::gpu,
     [] { benchmark_measure_errors(gputime::cache::warm); }},
    {"measure/cold", required_hardware::gpu,
     [] { benchmark_measure_errors(gputime::cache::cold); }},
    {"measure/compare", required_hardware::gpu, benchmark_compare}};

}  // namespace
}  // namespace bench
