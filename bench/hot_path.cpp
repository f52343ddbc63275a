// The host cost of region calls that record no CUDA event, relative to an empty loop.
#include <harness/gpu.hpp>
#include <harness/process.hpp>
#include <harness/region_metrics.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>

#include <gputime/region.hpp>
#include <gputime/settings.hpp>

#include <benchmark/benchmark.h>

#include <chrono>

namespace bench {
namespace {

constexpr int loop_round_count = 21;
constexpr int loop_call_count = 100'000;

template <class Body>
metric_map time_loop(const Body& body) {
  const double start = read_wall_clock();
  for (int i = 0; i < loop_call_count; ++i) {
    body();
    benchmark::ClobberMemory();
  }
  return {{"call", (read_wall_clock() - start) / loop_call_count}};
}

/// The baseline is two clock reads: the minimum cost of any timer that times every call.
template <class Body>
void report_cost(const char* name, double target, const Body& body) {
  const auto read_clock_twice = [] {
    const auto start = std::chrono::steady_clock::now();
    auto duration = std::chrono::steady_clock::now() - start;
    benchmark::DoNotOptimize(duration);
  };
  const auto [empty_loop, clock_reads, region] = measure_interleaved(
      loop_round_count, [](const auto& loop_body) { return time_loop(loop_body); }, [] {},
      read_clock_twice, body);
  const double cost = region.at("call") - empty_loop.at("call");
  set_counter("cost", cost);
  report_result({name,
                 "two clock reads " + format_ns(clock_reads.at("call") - empty_loop.at("call")),
                 format_ns(cost), format_ns(target), cost <= target});
}

void verify_call_count() {
  set_counter(
      "timed",
      read_region_and_reset("hot", std::uint64_t{loop_round_count} * loop_call_count).at("timed"));
}

void benchmark_host_region() {
  report_cost("host-only region", 95, [] { GPUTIME_HOST_REGION("hot"); });
  verify_call_count();
}

void benchmark_unsampled_call() {
  auto* const stream = get_main_stream();
  auto settings = gputime::current_settings();
  settings.budget = 1e-4;
  gputime::configure(settings);
  report_cost("call that is not sampled", 30, [stream] { GPUTIME_REGION("hot", stream); });
  verify_call_count();
}

void benchmark_disabled_call() {
  auto settings = gputime::current_settings();
  settings.regions = gputime::mode::off;
  gputime::configure(settings);
  report_cost("call with GPUTIME=off", 2, [] { GPUTIME_REGION("hot"); });
}

const benchmark_registration hot_path_entries[]{
    {"hot_path/host_region", required_hardware::host, benchmark_host_region},
    {"hot_path/unsampled", required_hardware::gpu, benchmark_unsampled_call},
    {"hot_path/off", required_hardware::host, benchmark_disabled_call}};

}  // namespace
}  // namespace bench
