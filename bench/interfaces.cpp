// The CPU time of each interface that needs no GPU, and its scaling with the number of regions.
#include <harness/process.hpp>
#include <harness/region_metrics.hpp>
#include <harness/suite.hpp>
#include <harness/synthetic_profile.hpp>
#include <harness/table_format.hpp>

#include <analysis/compare/compare.hpp>
#include <output/destination.hpp>
#include <output/json/json.hpp>

#include <gputime/gputime.h>
#include <gputime/merge.hpp>
#include <gputime/region.hpp>

namespace bench {
namespace {

constexpr std::size_t small_region_count = 20;
constexpr std::size_t large_region_count = 2'000;  // Ten times the count of a large program.
constexpr std::size_t events_per_region = 100;

template <class Function>
double measure_cpu_time(const Function& function) {
  const double start = read_process_cpu_clock();
  function();
  return read_process_cpu_clock() - start;
}

/// Writes to memory, to exclude disk I/O.
std::string write_to_string(const gputime::profile& profile, const std::string& suffix) {
  std::string text;
  gputime::output::parse_destination(suffix).format->write(
      profile, [&](std::string_view piece) { text += piece; });
  return text;
}

/// Returns `profile` with a timeline in which the regions run round-robin on one stream.
gputime::profile add_timeline(gputime::profile profile) {
  gputime::trace& timeline = profile.timeline.emplace();
  timeline.tracks.push_back({0, "stream 13"});
  for (const gputime::region& region : profile.regions)
    timeline.names.push_back(region.path.back());
  gputime::trace_event event;
  for (std::size_t i = 0; i < events_per_region * profile.regions.size(); ++i) {
    event.name = static_cast<std::uint32_t>(i % profile.regions.size());
    event.began += event.time;
    event.time = profile.regions[event.name].gpu->median;
    timeline.events.push_back(event);
  }
  return profile;
}

metric_map measure_profile_operations(const gputime::profile& profile) {
  const gputime::profile traced_profile = add_timeline(profile);
  const std::string json = write_to_string(profile, ".json");
  std::vector<gputime::profile> ranks(4, profile);
  return {{"table", measure_cpu_time([&] { write_to_string(profile, ".txt"); })},
          {"JSON", measure_cpu_time([&] { write_to_string(profile, ".json"); })},
          {"CSV", measure_cpu_time([&] { write_to_string(profile, ".csv"); })},
          {"HTML", measure_cpu_time([&] { write_to_string(profile, ".html"); })},
          {"trace", measure_cpu_time([&] { write_to_string(traced_profile, ".trace.json"); })},
          {"read", measure_cpu_time([&] { gputime::output::read_json(json, "memory"); })},
          {"compare",
           measure_cpu_time([&] { gputime::analysis::compare_profiles(profile, profile, 0.05); })},
          {"merge of 4", measure_cpu_time([&] { gputime::merge(std::move(ranks)); })}};
}

void benchmark_profile_operations() {
  std::mt19937 rng{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same profiles every time.
  const auto [small_metrics, large_metrics] = measure_interleaved<compute_minimum>(
      3, measure_profile_operations, make_synthetic_profile(rng, small_region_count),
      make_synthetic_profile(rng, large_region_count));
  set_counters("20", small_metrics);
  set_counters("2000", large_metrics);
  for (const auto& [operation, time] : large_metrics) {
    report_result({"profile of 2,000 regions: " + operation,
                   "of 20: " + format_us(small_metrics.at(operation)),
                   format_ms(time),
                   "",
                   {}});
  }
}

void benchmark_host_region_interfaces() {
  constexpr int round_count = 7;
  constexpr int call_count = 100'000;
  const auto time_calls = [](const auto& call) {
    const double time = measure_cpu_time([&] {
      for (int i = 0; i < call_count; ++i) call();
    });
    return metric_map{{"call", time / call_count}};
  };
  const auto [macro_cost, class_cost, c_cost] = measure_interleaved<compute_minimum>(
      round_count, time_calls, [] { GPUTIME_HOST_REGION("hot"); },
      [] { const gputime::scoped_timer call_timer{"hot", gputime::host_only}; },
      [] {
        gputime_begin_host("hot");
        gputime_end("hot");
      });
  read_region_and_reset("hot", std::uint64_t{3} * round_count * call_count);
  for (const auto& [name, cost] :
       {std::pair{"macro", macro_cost}, {"class", class_cost}, {"C", c_cost}}) {
    set_counters(name, cost);
    report_result({fmt::format("host region: {}", name), "", format_ns(cost.at("call")), "", {}});
  }
}

const benchmark_registration interface_entries[]{
    {"interfaces/profiles", required_hardware::host, benchmark_profile_operations},
    {"interfaces/host_regions", required_hardware::host, benchmark_host_region_interfaces}};

}  // namespace
}  // namespace bench
