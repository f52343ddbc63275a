// The cost of programs that use regions badly: with distinct names, or with overlapping timers.
#include <harness/child_job.hpp>
#include <harness/process.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>

#include <gputime/region.hpp>

#include <sys/resource.h>

#include <deque>
#include <string>
#include <thread>

namespace bench {
namespace {

metric_map record_distinct_names(const std::string& count) {
  std::thread{[region_count = std::stoul(count)] {
    for (std::size_t i = 0; i < region_count; ++i) {
      GPUTIME_HOST_REGION("request " + std::to_string(i));
    }
  }}.join();
  return {};
}

const child_job distinct_names_job{"distinct-names", record_distinct_names};

/// The report at exit counts too, so only a parent can read the peak. A process has one peak for
/// all its children, so this is a job of its own.
metric_map measure_child_peak(const std::string& count) {
  static_cast<void>(distinct_names_job.run(count, "GPUTIME_OUTPUT=stderr 2>/dev/null"));
  rusage usage{};
  require(getrusage(RUSAGE_CHILDREN, &usage) == 0, "getrusage failed");
  return {{"memory", 1024.0 * static_cast<double>(usage.ru_maxrss)}};
}

const child_job child_peak_job{"distinct-names-peak", measure_child_peak};

/// Keeps `count` timers open, and ends the oldest first. Returns the time of one call.
metric_map time_overlapping_timers(const std::string& count) {
  constexpr std::size_t call_count = 1'000'000;
  const std::size_t open_count = std::stoul(count);
  std::deque<gputime::scoped_timer> timers;
  const double start = read_process_cpu_clock();  // The simulator's other clocks are virtual.
  for (std::size_t i = 0; i < call_count; ++i) {
    if (timers.size() == open_count) timers.pop_front();
    timers.emplace_back("request", gputime::host_only);
  }
  return {{"time", (read_process_cpu_clock() - start) / call_count}};
}

const child_job overlap_job{"overlapping-timers", time_overlapping_timers};

void benchmark_growth() {
  constexpr double max_peak_bytes = 300e6;
  const double peak_bytes = child_peak_job.run("200000").at("memory");
  set_counter("peak_bytes", peak_bytes);
  report_result({"200,000 distinct host regions: peak memory, with the report at exit", "",
                 format_mib(peak_bytes), format_mib(max_peak_bytes), peak_bytes <= max_peak_bytes});

  constexpr double max_ratio = 2;
  const auto [few_metrics, many_metrics] = measure_interleaved<compute_minimum>(
      3, [](const char* count) { return overlap_job.run(count); }, "10", "10000");
  const double ratio = many_metrics.at("time") / few_metrics.at("time");
  set_counter("overlap_ratio", ratio);
  report_result({"10,000 overlapping timers, simulated: time of a call", "10 timers",
                 format_ratio(ratio), format_ratio(max_ratio), ratio <= max_ratio});
}

const benchmark_registration growth_entry{"growth", required_hardware::host, benchmark_growth};

}  // namespace
}  // namespace bench
