// The scaling of the report's time and memory with the number of distinct regions.
#include <harness/child_job.hpp>
#include <harness/gpu.hpp>
#include <harness/process.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/temporary_directory.hpp>

#include <gputime/profile.hpp>
#include <gputime/region.hpp>

#include <sstream>

namespace bench {
namespace {

metric_map record_and_report(const std::string& count) {
  const std::size_t region_count = std::stoul(count);
  const gputime::support::temporary_directory directory;
  const auto file = directory.path() / "profile.json";
  auto* const stream = get_main_stream();
  const double initial_bytes = get_resident_bytes();
  for (std::size_t i = 0; i < region_count; ++i)
    GPUTIME_REGION(fmt::format("region {}", i), stream);

  const double start = read_process_cpu_clock();  // The simulator's other clocks are virtual.
  const gputime::profile profile = gputime::snapshot();
  std::ostringstream table;
  table << profile;
  gputime::write(profile, file);
  metric_map cost{{"time", read_process_cpu_clock() - start},
                  {"memory", get_peak_resident_bytes() - initial_bytes}};

  require(
      profile.regions.size() == region_count,
      fmt::format("the profile has {} regions, expected {}", profile.regions.size(), region_count));
  return cost;
}

const child_job report_job{"report", record_and_report};

void benchmark_report_scaling() {
  constexpr double target = 12;
  const auto [small_metrics, large_metrics] = measure_interleaved<compute_minimum>(
      5, [](const char* count) { return report_job.run(count); }, "10000", "100000");
  set_counters("10k", small_metrics);
  set_counters("100k", large_metrics);
  for (const auto& [name, format_value] :
       {std::pair{"time", &format_ms}, std::pair{"memory", &format_mib}}) {
    const double ratio = large_metrics.at(name) / small_metrics.at(name);
    report_result({fmt::format("100,000 regions, simulated: report {}", name),
                   "10,000: " + format_value(small_metrics.at(name)), format_ratio(ratio),
                   format_ratio(target), ratio <= target});
  }
}

const benchmark_registration scaling_entry{"scaling", required_hardware::gpu,
                                           benchmark_report_scaling};

}  // namespace
}  // namespace bench
