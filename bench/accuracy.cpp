// The error of reported times relative to CUPTI's records.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/reference_time.hpp>
#include <support/workloads.hpp>

#include <cmath>

namespace bench {
namespace {

/// Absolute errors over several workloads.
struct error_summary {
  double mean = 0;
  double worst = 0;
  double bounded_fraction = 0;  ///< The fraction of calls marked as upper bounds.
};

/// Returns the metrics of each timer, by timer name, and sets a counter to the error of each
/// median.
std::map<std::string, metric_map> measure_timer_errors(const workload_spec& workload,
                                                       int round_count) {
  set_counter(workload.name, get_reference_time(workload));
  const auto [synchronous, pair, region, separated, stopwatch] = measure_interleaved(
      round_count, [&](const timer_ptr& timer) { return run_workload(workload, *timer); },
      make_synchronous_timer(), make_event_pair_timer(), make_region_timer(),
      separate_with_host_work(make_region_timer()), make_stopwatch_timer());
  std::map<std::string, metric_map> by_timer{{"synchronous", synchronous},
                                             {"pair", pair},
                                             {"region", region},
                                             {"separated", separated},
                                             {"stopwatch", stopwatch}};
  for (auto& [name, metrics] : by_timer) {
    metrics["error"] = metrics.at("median") - get_reference_time(workload);
    set_counters(workload.name, {{name, metrics.at("error")}});
  }
  return by_timer;
}

void benchmark_small_kernels(const queue_pattern& pattern, const std::string& label,
                             const error_summary& target) {
  const std::vector<workload_spec> workloads = make_small_workloads(pattern);
  const auto workload_count = static_cast<double>(workloads.size());
  std::map<std::string, error_summary> by_timer;
  for (const workload_spec& workload : workloads) {
    for (const auto& [name, metrics] : measure_timer_errors(workload, 5)) {
      error_summary& summary = by_timer[name];
      summary.mean += std::abs(metrics.at("error")) / workload_count;
      summary.worst = std::max(summary.worst, std::abs(metrics.at("error")));
      summary.bounded_fraction += metrics.at("bounded") / workload_count;
    }
  }

  const auto format_errors = [](const error_summary& errors) {
    return fmt::format("{:.2f} / {}", errors.mean / 1e3, format_us(errors.worst));
  };
  for (const char* name : {"region", "separated", "stopwatch"}) {
    const error_summary& gputime_errors = by_timer[name];
    report_result({fmt::format("{}: {} error, mean/worst", label, name),
                   format_event_baselines(by_timer["synchronous"].mean, by_timer["pair"].mean),
                   format_errors(gputime_errors), format_errors(target),
                   gputime_errors.mean <= target.mean && gputime_errors.worst <= target.worst});
  }
  const double region =
      std::max(by_timer["region"].bounded_fraction, by_timer["separated"].bounded_fraction);
  const double stopwatch = by_timer["stopwatch"].bounded_fraction;
  result_row bounded_row{label + ": bounded, region/stopwatch",
                         "",
                         format_percent(region) + " / " + format_percent(stopwatch),
                         "",
                         {}};
  if (target.bounded_fraction > 0) {
    bounded_row.target = format_percent(target.bounded_fraction);
    bounded_row.is_met = std::max(region, stopwatch) < target.bounded_fraction;
  }
  report_result(bounded_row);
}

/// A region on an idle stream that also does up to 3 µs of host work, before or after its launch. A
/// median marked `≤` counts as an error only by the amount that it is below the reference time.
void benchmark_with_host_work() {
  constexpr double target = 600;
  double worst_pair_error = 0;
  double worst = 0;
  double bound_count = 0;
  int case_count = 0;
  const auto measure_case = [&](workload_spec workload, std::chrono::nanoseconds delay_before,
                                std::chrono::nanoseconds delay_after) {
    workload.call = [kernel = workload.call, delay_before, delay_after] {
      busy_wait(delay_before);
      kernel();
      busy_wait(delay_after);
    };
    const auto [pair, region] = measure_interleaved(
        5, [&](const timer_ptr& timer) { return run_workload(workload, *timer); },
        make_event_pair_timer(), make_region_timer());
    const double error = region.at("median") - get_reference_time(workload);
    const double is_bound = region.at("median_is_bound");
    set_counters(fmt::format("{}+{}+{}", delay_before.count(), workload.name, delay_after.count()),
                 {{"error", error}, {"bound", is_bound}});
    worst_pair_error = std::max(worst_pair_error, pair.at("median") - get_reference_time(workload));
    worst = std::max(worst, is_bound > 0 ? -error : std::abs(error));
    bound_count += is_bound;
    ++case_count;
  };
  for (const auto duration : {1us, 10us}) {
    for (const auto delay : {500ns, 1'000ns, 1'500ns, 2'000ns, 3'000ns}) {
      measure_case(make_spin_workload(duration, idle_stream), delay, 0ns);
      measure_case(make_spin_workload(duration, idle_stream), 0ns, delay);
    }
  }
  report_result({"idle, with host work: worst error", "pair " + format_us(worst_pair_error),
                 fmt::format("{}; {} of {} with ≤", format_us(worst), bound_count, case_count),
                 format_us(target), worst <= target});
}

/// Tracing widens the gaps between kernels, so CUPTI's span overestimates a call of several
/// kernels. The second reference is the loop's period without tracing or timers, minus one gap.
void benchmark_three_kernels() {
  const workload_spec one_kernel = make_spin_workload(2us, busy_stream);
  const workload_spec three_kernels = make_three_spin_workload();
  const auto get_period = [](const workload_spec& workload) {
    return measure_period(workload, *make_null_timer()).at("period");
  };
  const double untraced_time =
      get_period(three_kernels) - (get_period(one_kernel) - get_reference_time(one_kernel));
  const double measured = measure_timer_errors(three_kernels, 5).at("region").at("median");
  report_result({"three kernels: error, untraced/CUPTI span",
                 "",
                 fmt::format("{:.2f} / {}", (measured - untraced_time) / 1e3,
                             format_us(measured - get_reference_time(three_kernels))),
                 "",
                 {}});
}

constexpr double median_error_target = 0.03;
constexpr double mean_error_target = 0.001;

void benchmark_long_kernels() {
  metric_map worst_median;
  metric_map worst_mean;
  for (const auto duration : long_spin_durations) {
    const workload_spec workload = make_long_spin_workload(duration);
    for (const auto& [name, metrics] : measure_timer_errors(workload, 3)) {
      const auto update_worst_error = [&](double& worst, double time) {
        worst = std::max(worst, std::abs((time / get_reference_time(workload)) - 1));
      };
      update_worst_error(worst_median[name], metrics.at("median"));
      if (duration >= 2ms) update_worst_error(worst_mean[name], metrics.at("mean"));
    }
  }
  const auto report_row = [](const char* name, const metric_map& worst, double target) {
    const double error = std::max(worst.at("region"), worst.at("stopwatch"));
    report_result({name, "pair " + format_percent(worst.at("pair")), format_percent(error),
                   format_percent(target), error <= target});
  };
  report_row("20 µs to 20 ms: worst error of a median", worst_median, median_error_target);
  report_row("2 ms to 20 ms: worst error of a mean", worst_mean, mean_error_target);
}

/// The kernel is too long to run twice, so its reference time is its requested duration plus the
/// excess that CUPTI measures for a short spin kernel.
void benchmark_ten_second_kernel() {
  constexpr auto short_duration = long_spin_durations.front();
  const double reference_time = get_reference_time(make_long_spin_workload(short_duration)) +
                                static_cast<double>((0ns + 10s - short_duration).count());
  const double measured =
      run_workload(make_spin_workload(10s, {"once", 1, 1ms, 1}), *make_region_timer()).at("total");
  const double error = std::abs((measured / reference_time) - 1);
  set_counter("error", measured - reference_time);
  report_result({"10 s kernel: error", "", fmt::format("{:.4f}%", error * 100),
                 format_percent(mean_error_target), error <= mean_error_target});
}

constexpr error_summary queued_error_target{300, 600, 0.01};
constexpr error_summary idle_error_target{1000, 1000, 0};

const benchmark_registration accuracy_entries[]{
    {"accuracy/busy", required_hardware::gpu,
     [] { benchmark_small_kernels(busy_stream, "busy", queued_error_target); }},
    {"accuracy/short", required_hardware::gpu,
     [] { benchmark_small_kernels(short_queue, "3 queued", queued_error_target); }},
    {"accuracy/idle", required_hardware::gpu,
     [] { benchmark_small_kernels(idle_stream, "idle", idle_error_target); }},
    {"accuracy/host_work", required_hardware::gpu, benchmark_with_host_work},
    {"accuracy/three", required_hardware::gpu, benchmark_three_kernels},
    {"accuracy/long", required_hardware::gpu, benchmark_long_kernels},
    {"ten_seconds", required_hardware::gpu, benchmark_ten_second_kernel}};

}  // namespace
}  // namespace bench
