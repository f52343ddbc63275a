// The host time and stream time that a timed call adds to the same loop without timers.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/kernels.hpp>
#include <support/workloads.hpp>

namespace bench {
namespace {

/// Regions read the events of each batch during the next batch. One untimed batch therefore runs
/// first, and the last batch is read later. The profile is not reset between rounds, which would
/// make the next calls a region's first ones again.
metric_map measure_steady_state(const workload_spec& workload, call_timer& timer) {
  workload_spec warmup = workload;
  warmup.pattern.batch_count = 1;
  enqueue_calls(warmup, timer);
  return {{"host", enqueue_calls(workload, timer)}};
}

void benchmark_host_cost(const queue_pattern& pattern) {
  constexpr double target = 500;
  const workload_spec workload{"empty", pattern, [] { launch_empty(get_main_stream()); }};
  const timer_ptr adjacent_timer = make_region_timer("adjacent");
  const timer_ptr separated_timer = separate_with_host_work(make_region_timer("separated"));
  warm_up_regions([&] {
    enqueue_calls(workload, *adjacent_timer);
    enqueue_calls(workload, *separated_timer);
  });
  const auto [no_timer, synchronous, pair, region, separated_no_timer, separated_pair,
              separated_region] =
      measure_interleaved(
          11, [&](const timer_ptr& timer) { return measure_steady_state(workload, *timer); },
          make_null_timer(), make_synchronous_timer(), make_event_pair_timer(), adjacent_timer,
          separate_with_host_work(make_null_timer()),
          separate_with_host_work(make_event_pair_timer()), separated_timer);
  set_counter("launch", no_timer.at("host"));
  set_counters("separated", separated_timer->finish(1));

  const double synchronous_cost = synchronous.at("host") - no_timer.at("host");
  const auto report_row = [&](const char* spacing, double launch_time, double pair_cost,
                              double region_cost) {
    report_result({fmt::format("host cost of a region, {}, {}", pattern.name, spacing),
                   format_event_baselines(synchronous_cost, pair_cost - launch_time),
                   format_us(region_cost - launch_time), "pair + " + format_us(target),
                   region_cost <= pair_cost + target});
  };
  report_row("adjacent", no_timer.at("host"), pair.at("host"), region.at("host"));
  report_row("separated", separated_no_timer.at("host"), separated_pair.at("host"),
             separated_region.at("host"));
}

void benchmark_stream_cost() {
  constexpr double region_target = 100;
  constexpr double phase_target = 2100;
  const workload_spec workload = make_spin_workload(10us, busy_stream);
  const auto [no_timer, synchronous, pair, region, separated, shared, phase] = measure_interleaved(
      11, [&](const timer_ptr& timer) { return measure_period(workload, *timer); },
      make_null_timer(), make_synchronous_timer(), make_event_pair_timer(), make_region_timer(),
      separate_with_host_work(make_region_timer()), make_shared_event_timer(), make_phase_timer());
  const double period = no_timer.at("period");
  const auto get_added_time = [period](const metric_map& metrics) {
    return metrics.at("period") - period;
  };
  set_counter("period", period);

  const double synchronous_cost = get_added_time(synchronous);
  const double pair_cost = get_added_time(pair);
  const auto report_row = [&](const std::string& spacing, double region_cost) {
    report_result({"stream slowdown per region, " + spacing,
                   format_event_baselines(synchronous_cost, pair_cost), format_us(region_cost),
                   "pair + " + format_us(region_target), region_cost <= pair_cost + region_target});
  };
  report_row("adjacent", get_added_time(region));
  report_row("separated", get_added_time(separated));
  report_result({"stream slowdown per next() phase",
                 "shared event " + format_us(get_added_time(shared)),
                 format_us(get_added_time(phase)), format_us(phase_target),
                 get_added_time(phase) <= phase_target});
}

// Without a blocking kernel, the stream runs empty kernels faster than the host can enqueue them.
const benchmark_registration overhead_entries[]{
    {"overhead/host_busy", required_hardware::gpu,
     [] { benchmark_host_cost({"busy", 200, 2ms, 12}); }},
    {"overhead/host_idle", required_hardware::gpu,
     [] { benchmark_host_cost({"idle", 200, 0ms, 12}); }},
    {"overhead/stream", required_hardware::gpu, benchmark_stream_cost}};

}  // namespace
}  // namespace bench
