// The scaling of merging saved profiles with the number of ranks.
#include <harness/child_job.hpp>
#include <harness/process.hpp>
#include <harness/suite.hpp>
#include <harness/synthetic_profile.hpp>
#include <harness/table_format.hpp>

#include <analysis/merge/merge.hpp>
#include <support/temporary_directory.hpp>

#include <filesystem>
#include <random>

namespace bench {
namespace {

constexpr std::size_t regions_per_rank = 200;
// Ranks reuse this many files, to save disk space. Each rank still reads and parses its file.
constexpr std::size_t distinct_file_count = 16;

std::string get_rank_file(const std::filesystem::path& directory, std::size_t rank) {
  return directory / fmt::format("rank-{}.json", rank % distinct_file_count);
}

/// Does the work of `gputime merge`. `argument` is the rank count, a comma, and the directory of
/// the profiles.
metric_map merge_files(const std::string& argument) {
  const std::size_t rank_count = std::stoul(argument);
  const std::filesystem::path directory = argument.substr(argument.find(',') + 1);
  const double initial_bytes = get_resident_bytes();
  const double start = read_wall_clock();
  const double cpu_start = read_process_cpu_clock();
  const gputime::profile merged = gputime::analysis::load_and_merge(
      rank_count, gputime::analysis::get_merge_thread_count(),
      [&](std::size_t rank) { return gputime::read(get_rank_file(directory, rank)); });
  require(merged.regions.size() == regions_per_rank &&
              merged.regions.back().calls == 1'000 * rank_count,
          "the merged profile has the wrong region count or call count");
  return {{"time", read_wall_clock() - start},
          {"cpu", read_process_cpu_clock() - cpu_start},
          {"memory", get_peak_resident_bytes() - initial_bytes}};
}

const child_job merge_job{"merge", merge_files};

void benchmark_merge() {
  const gputime::support::temporary_directory directory;
  std::mt19937 rng{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same files every time.
  for (std::size_t rank = 0; rank < distinct_file_count; ++rank)
    gputime::write(make_synthetic_profile(rng, regions_per_rank),
                   get_rank_file(directory.path(), rank));
  set_counter("file_bytes",
              static_cast<double>(std::filesystem::file_size(get_rank_file(directory.path(), 0))));
  const auto [small_metrics, large_metrics] = measure_interleaved<compute_minimum>(
      2,
      [&](int rank_count) {
        return merge_job.run(fmt::format("{},{}", rank_count, directory.path().string()));
      },
      512, 4'096);

  set_counters("512", small_metrics);
  set_counters("4096", large_metrics);
  const std::string name = "Merging 4,096 profiles of 200 regions: ";
  const double cpu_time_ratio = large_metrics.at("cpu") / small_metrics.at("cpu");
  report_result({name + "time",
                 fmt::format("{} threads", gputime::analysis::get_merge_thread_count()),
                 format_ms(large_metrics.at("time")), "10 s", large_metrics.at("time") < 10e9});
  report_result({name + "memory", "512: " + format_mib(small_metrics.at("memory")),
                 format_mib(large_metrics.at("memory")), "200 MB",
                 large_metrics.at("memory") < 200e6});
  report_result({name + "CPU time", "512: " + format_ms(small_metrics.at("cpu")),
                 format_ratio(cpu_time_ratio), format_ratio(10), cpu_time_ratio <= 10});
}

const benchmark_registration merge_entry{"merge", required_hardware::host, benchmark_merge};

}  // namespace
}  // namespace bench
