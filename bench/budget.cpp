// A loop of 10 µs kernels, with one region per kernel, under an overhead budget of 1%.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/reference_time.hpp>
#include <support/workloads.hpp>

#include <gputime/profile.hpp>
#include <gputime/settings.hpp>

#include <cmath>

namespace bench {
namespace {

constexpr int budget_call_count = 80'000;  // About one second.

struct loop_config {
  timer_ptr timer;
  int call_count;
};

metric_map run_loop(const loop_config& config) {
  gputime::reset();  // Otherwise the time of earlier loops would count towards this budget.
  return measure_period(make_spin_workload(10us, {"loop", config.call_count, 0ms, 1}),
                        *config.timer);
}

void benchmark_budget() {
  constexpr double budget_fraction = 0.01;
  constexpr double total_error_target = 0.02;
  const double reference_time =
      get_reference_time(make_spin_workload(10us, busy_stream)) * budget_call_count;
  auto settings = gputime::current_settings();
  settings.budget = budget_fraction;
  gputime::configure(settings);

  // An event pair has the same cost in every call, so a shorter loop suffices.
  const auto [no_timer, pair, region] =
      measure_interleaved(3, run_loop, loop_config{make_null_timer(), budget_call_count},
                          loop_config{make_event_pair_timer(), budget_call_count / 20},
                          loop_config{make_region_timer(), budget_call_count});
  set_counter("period", no_timer.at("period"));
  set_counters("region", region);

  const double slowdown = (region.at("period") / no_timer.at("period")) - 1;
  const double error = (region.at("total") / reference_time) - 1;
  report_result({"budget 1%: loop slowdown",
                 "pair " + format_percent((pair.at("period") / no_timer.at("period")) - 1),
                 format_percent(slowdown), format_percent(budget_fraction),
                 slowdown <= budget_fraction});
  report_result(
      {"budget 1%: error of the total",
       "pair " + format_percent((pair.at("mean") * budget_call_count / reference_time) - 1),
       format_percent(error), format_percent(total_error_target),
       std::abs(error) <= total_error_target});
}

const benchmark_registration budget_entry{"budget", required_hardware::gpu, benchmark_budget};

}  // namespace
}  // namespace bench
