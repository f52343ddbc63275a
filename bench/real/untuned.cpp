// The error on kernels of 1 to 20 µs that had no part in the design of the calibration.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/reference_time.hpp>
#include <support/workloads.hpp>

#include <gputime/measure.hpp>

#include <cmath>

namespace bench {
namespace {

struct kernel_errors {
  std::vector<double> absolute_errors;
  int bound_count = 0;

  /// `reading` has the key `median`, and `median_is_bound` if it is a region's.
  void add(const char* timer_name, const workload_spec& workload, const metric_map& reading) {
    const double error = reading.at("median") - get_reference_time(workload);
    const bool is_bound = reading.contains("median_is_bound") && reading.at("median_is_bound") > 0;
    fmt::print("{:<12} {:<5} {:<10} truth {:>9}, error {}{:+.2f} µs\n", workload.name,
               workload.pattern.name, timer_name, format_us(get_reference_time(workload)),
               is_bound ? "≤" : "", error / 1e3);
    absolute_errors.push_back(std::abs(error));
    if (is_bound) ++bound_count;
  }

  void report(const std::string& label, const kernel_errors& pair, double mean_target,
              double worst_target) const {
    const auto format_errors = [](double mean, double worst) {
      return fmt::format("{:.2f} / {}", mean / 1e3, format_us(worst));
    };
    const double mean = compute_mean(absolute_errors);
    const double worst = std::ranges::max(absolute_errors);
    report_result({"untuned kernels, " + label + ": error, mean/worst",
                   "pair " + format_errors(compute_mean(pair.absolute_errors),
                                           std::ranges::max(pair.absolute_errors)),
                   format_errors(mean, worst) + (bound_count > 0 ? " ≤" : ""),
                   format_errors(mean_target, worst_target),
                   mean <= mean_target && worst <= worst_target && bound_count == 0});
  }
};

/// Returns the errors of the event pair.
kernel_errors report_region_errors(const queue_pattern& pattern) {
  kernel_errors pair_errors;
  kernel_errors region_errors;
  for (const workload_spec& workload : make_untuned_workloads(pattern)) {
    const auto [pair, region] = measure_interleaved(
        5, [&](const timer_ptr& timer) { return run_workload(workload, *timer); },
        make_event_pair_timer(), separate_with_host_work(make_region_timer()));
    pair_errors.add("event pair", workload, pair);
    region_errors.add("region", workload, region);
  }
  region_errors.report(pattern.name, pair_errors, 200, 500);
  return pair_errors;
}

void benchmark_untuned_kernels() {
  const kernel_errors pair_errors = report_region_errors(busy_stream);
  report_region_errors(idle_stream);

  gputime::measure_options options;
  options.stream = get_main_stream();
  options.time_limit = 40ms;
  kernel_errors measure_errors;
  for (const workload_spec& workload : make_untuned_workloads(busy_stream)) {
    const gputime::measurement result =
        gputime::measure([&](cudaStream_t) { workload.call(); }, options);
    measure_errors.add("measure", workload, {{"median", result.median.count()}});
  }
  measure_errors.report("measure", pair_errors, 300, 600);
}

const benchmark_registration untuned_entry{"real/untuned_kernels", required_hardware::gpu,
                                           benchmark_untuned_kernels};

}  // namespace
}  // namespace bench
