// The overhead and error of a region in a graph, against external event nodes.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/reference_time.hpp>
#include <support/workloads.hpp>

#include <gputime/settings.hpp>

#include <cmath>

namespace bench {
namespace {

void benchmark_graph() {
  constexpr double slowdown_target = 1700;
  constexpr double error_target = 300;
  const workload_spec workload = make_spin_workload(10us, graph_replay);
  const double reference_time = get_reference_time(workload);
  auto settings = gputime::current_settings();
  settings.graphs = true;
  gputime::configure(settings);
  prewarm_device();  // With `graphs` enabled, this loads and calibrates the timestamp kernels.

  const auto measure_and_report = [&](const std::string& spacing, const auto& apply_spacing) {
    const auto [no_timer, event_nodes, empty_kernels, region] = measure_interleaved(
        5, [&](const timer_ptr& timer) { return measure_graph_period(workload, *timer); },
        apply_spacing(make_null_timer()), apply_spacing(make_event_node_timer()),
        apply_spacing(make_empty_kernel_timer()), apply_spacing(make_region_timer()));
    set_counters(spacing, region);

    const double slowdown = region.at("period") - no_timer.at("period");
    const double error = region.at("median") - reference_time;
    report_result({"graph slowdown per region, " + spacing,
                   fmt::format("nodes {:.1f}, 2 empty {}",
                               (event_nodes.at("period") - no_timer.at("period")) / 1e3,
                               format_us(empty_kernels.at("period") - no_timer.at("period"))),
                   format_us(slowdown), format_us(slowdown_target), slowdown <= slowdown_target});
    report_result({"error in a graph, " + spacing,
                   "event nodes " + format_us(event_nodes.at("median") - reference_time),
                   format_us(error), format_us(error_target), std::abs(error) <= error_target});
  };
  set_counter("kernel", reference_time);
  measure_and_report("adjacent", [](timer_ptr timer) { return timer; });
  measure_and_report("separated", separate_with_kernel);
}

const benchmark_registration graph_entry{"graph", required_hardware::gpu, benchmark_graph};

}  // namespace
}  // namespace bench
