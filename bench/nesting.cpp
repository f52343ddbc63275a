// The effect of timing the children of a region on the time measured for the region itself.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/kernels.hpp>
#include <support/workload_spec.hpp>

#include <cmath>

namespace bench {
namespace {

struct nested_timers {
  timer_ptr parent;
  timer_ptr child;
};

metric_map run_nested_timers(const queue_pattern& pattern, const nested_timers& timers) {
  const work_function launch_children = [&] {
    for (int i = 0; i < 100; ++i) timers.child->time_call([] { launch_spin(10us); });
  };
  metric_map result = run_workload({"parent", pattern, launch_children}, *timers.parent);
  timers.child->collect();
  return result;
}

void benchmark_nesting(const queue_pattern& pattern) {
  constexpr double target = 0.02;
  const auto [pair_parent_only, pair_nested, region_parent_only, region_nested] =
      measure_interleaved(
          5, [&](const nested_timers& timers) { return run_nested_timers(pattern, timers); },
          nested_timers{make_event_pair_timer(), make_null_timer()},
          nested_timers{make_event_pair_timer(), make_event_pair_timer()},
          nested_timers{make_region_timer(), make_null_timer()},
          nested_timers{make_region_timer(), make_region_timer("child")});
  set_counters("parent_only", region_parent_only);
  set_counters("nested", region_nested);

  const double baseline_error = (pair_nested.at("median") / pair_parent_only.at("median")) - 1;
  const double gputime_error = (region_nested.at("median") / region_parent_only.at("median")) - 1;
  report_result({fmt::format("parent of 100 timed children, {}", pattern.name),
                 "pairs " + format_percent(baseline_error), format_percent(gputime_error),
                 format_percent(target), std::abs(gputime_error) <= target});
}

const benchmark_registration nesting_entries[]{
    {"nesting/busy", required_hardware::gpu, [] { benchmark_nesting({"busy", 1, 2ms, 7}); }},
    {"nesting/idle", required_hardware::gpu, [] { benchmark_nesting({"idle", 1, 0ms, 7}); }}};

}  // namespace
}  // namespace bench
