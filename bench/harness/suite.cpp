// Runs the benchmarks under Google Benchmark, then prints the results table.
#include <harness/child_job.hpp>
#include <harness/suite.hpp>

#include <gputime/profile.hpp>
#include <gputime/settings.hpp>

#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <cstdlib>
#include <string_view>
#include <vector>

namespace bench {
namespace {

struct benchmark_entry {
  const char* name;
  required_hardware hardware;
  void (*function)();
};

std::vector<benchmark_entry>& get_entries() {
  static std::vector<benchmark_entry> entries;
  return entries;
}

benchmark::State* current_state = nullptr;
std::string results_table;
bool has_failure = false;

std::string format_row(const result_row& row, std::string_view result) {
  return fmt::format("{:<56} {:<30} {:<17} {:<15} {}\n", row.name, row.baseline, row.gputime,
                     row.target, result);
}

void run_benchmark(benchmark::State& state, const benchmark_entry& entry) {
  current_state = &state;
  const gputime::settings saved_settings = gputime::current_settings();
  while (state.KeepRunning()) {
    try {
      gputime::reset();
      entry.function();
    } catch (const std::exception& exception) {
      state.SkipWithError(exception.what());
      results_table += format_row({entry.name, "", "", "", false}, "FAILED");
      has_failure = true;
      // Keep this benchmark's queued work and pending error from affecting the next.
      cudaDeviceSynchronize();
      cudaGetLastError();
    }
  }
  gputime::configure(saved_settings);
}

int run_suite(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return EXIT_FAILURE;

  int device_count = 0;
  const bool has_gpu = cudaGetDeviceCount(&device_count) == cudaSuccess && device_count > 0;
  int skipped_count = 0;
  for (const benchmark_entry& entry : get_entries()) {
    if (entry.hardware == required_hardware::gpu && !has_gpu) {
      ++skipped_count;
      continue;
    }
    benchmark::RegisterBenchmark(entry.name, run_benchmark, entry)
        ->Iterations(1)
        ->Unit(benchmark::kSecond);
  }
  const bool has_match = benchmark::RunSpecifiedBenchmarks() > 0;
  benchmark::Shutdown();

  if (!results_table.empty()) {
    fmt::print("\n{}{}", format_row({"benchmark", "baseline", "gputime", "target", {}}, "result"),
               results_table);
  }
  if (skipped_count > 0)
    fmt::print("No GPU: skipped the {} benchmarks that need one.\n", skipped_count);
  return has_match && !has_failure ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

benchmark_registration::benchmark_registration(const char* name, required_hardware hardware,
                                               void (*function)()) {
  get_entries().push_back({name, hardware, function});
}

void set_counter(const std::string& name, double value) { current_state->counters[name] = value; }

void set_counters(const std::string& prefix, const metric_map& values) {
  for (const auto& [name, value] : values) set_counter(fmt::format("{}.{}", prefix, name), value);
}

void report_result(const result_row& row) {
  results_table += format_row(row, !row.is_met ? "-" : *row.is_met ? "met" : "MISSED");
}

}  // namespace bench

int main(int argc, char** argv) {
  gputime::settings settings;
  settings.output.clear();
  gputime::configure(settings);
  if (argc == 4 && argv[1] == bench::child_option) return bench::run_child_job(argv[2], argv[3]);
  return bench::run_suite(argc, argv);
}
