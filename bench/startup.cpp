// The cost of prewarming and its effect on the first launch, each measured in a new process.
#include <harness/child_job.hpp>
#include <harness/process.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/kernels.hpp>

#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>

namespace bench {
namespace {

double launch_and_wait() {
  const double start = read_wall_clock();
  launch_empty(nullptr);
  synchronize(nullptr);
  return read_wall_clock() - start;
}

metric_map measure_startup(const std::string& mode) {
  metric_map result;
  const double start = read_wall_clock();
  if (mode == "prewarm") {
    const gputime::prewarm_report report = gputime::prewarm_current_device();
    require(report.ok() && report.devices[0].calibrated, "prewarming failed");
    const gputime::prewarmed_device& device = report.devices[0];
    result["kernels"] = device.kernel_loading.count();
    result["gputime_phases"] =
        (report.total - report.driver - device.context - device.kernel_loading).count();
  } else {
    GPUTIME_CHECK(cudaFree(nullptr));
    result["kernels"] = 0;
  }
  result["start"] = read_wall_clock() - start - result["kernels"];

  const double first_launch_time = launch_and_wait();
  std::vector<double> later_launch_times(21);
  std::generate(later_launch_times.begin(), later_launch_times.end(), launch_and_wait);
  result["first_launch"] = first_launch_time;
  result["later_launch"] = compute_median(later_launch_times);
  return result;
}

const child_job startup_job{"start", measure_startup};

void report_prewarming(const std::string& name, const metric_map& not_prewarmed,
                       const metric_map& prewarmed) {
  constexpr double target = 25e6;
  const double added_time = prewarmed.at("start") - not_prewarmed.at("start");
  report_result({name + ": time added to cudaFree(0)",
                 "cudaFree(0) " + format_ms(not_prewarmed.at("start")), format_ms(added_time),
                 format_ms(target), added_time <= target});
  // The time to create a context varies by more than the target, so this row excludes it.
  report_result({name + ": gputime's phases", "", format_ms(prewarmed.at("gputime_phases")),
                 format_ms(target), prewarmed.at("gputime_phases") <= target});
}

auto measure_startup_modes(int round_count, const char* environment) {
  const auto results = measure_interleaved(
      round_count, [&](const char* mode) { return startup_job.run(mode, environment); },
      "no_prewarm", "prewarm");
  set_counters("no_prewarm", results[0]);
  set_counters("prewarm", results[1]);
  return results;
}

void benchmark_with_jit_cache() {
  constexpr double target = 2;
  const auto [not_prewarmed, prewarmed] = measure_startup_modes(5, "");
  const auto get_first_launch_ratio = [](const metric_map& metrics) {
    return metrics.at("first_launch") / metrics.at("later_launch");
  };
  report_result({"ratio of first launch to later launches",
                 "not prewarmed " + format_ratio(get_first_launch_ratio(not_prewarmed)),
                 format_ratio(get_first_launch_ratio(prewarmed)), format_ratio(target),
                 get_first_launch_ratio(prewarmed) <= target});
  report_prewarming("prewarm", not_prewarmed, prewarmed);
}

/// The calibration kernels are PTX, so the first run on a machine must JIT-compile them.
void benchmark_without_jit_cache() {
  const auto [not_prewarmed, prewarmed] = measure_startup_modes(3, "CUDA_CACHE_DISABLE=1");
  report_prewarming("prewarm, no JIT cache", not_prewarmed, prewarmed);
}

const benchmark_registration startup_entries[]{
    {"startup/cached", required_hardware::gpu, benchmark_with_jit_cache},
    {"startup/uncached", required_hardware::gpu, benchmark_without_jit_cache}};

}  // namespace
}  // namespace bench
