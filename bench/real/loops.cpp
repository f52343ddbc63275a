// How much the default clock slows loops that are sensitive to a profiler, beside other tools.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <real/loop_process.hpp>
#include <support/kernels.hpp>
#include <support/nsight.hpp>

#include <cmath>

namespace bench {
namespace {

/// Returns the median results of each tool over `process_count` processes, and sets them as
/// counters.
template <class... Tools>
auto measure_tools(const std::string& loop, int process_count, Tools... tools) {
  auto results = measure_interleaved(
      process_count, [&](const char* tool) { return run_loop_process(loop, tool); }, tools...);
  std::size_t index = 0;
  (set_counters(tools, results[index++]), ...);
  return results;
}

std::string format_change(double fraction) { return fmt::format("{:.1f}%", fraction * 100); }

/// Interleaved rounds cancel the host's drift, but hide a cost that persists between regions, such
/// as that of a CUPTI subscription. The second row includes such a cost.
void report_slowdowns(const std::string& label, const metric_map& result,
                      const std::string& baseline, double target) {
  const auto report_row = [&](const char* suffix, const std::string& row_baseline,
                              double slowdown) {
    report_result({label + suffix, row_baseline, format_change(slowdown), format_change(target),
                   slowdown <= target});
  };
  report_row(": slowdown, interleaved", "pair " + format_change(result.at("pair_slowdown")),
             result.at("interleaved_slowdown"));
  report_row(": slowdown since start-up", baseline, result.at("slowdown"));
}

void benchmark_tiny_launches() {
  const auto [result] = measure_tools("tiny", 3, "default");
  const auto [cupti] = measure_tools("tiny", 1, "cupti");
  report_slowdowns("20 tiny launches", result, "CUPTI " + format_change(cupti.at("slowdown")),
                   0.05);
}

void benchmark_large_graph() {
  const auto [result] = measure_tools("graph", 3, "default");
  const auto [cupti, subscription] = measure_tools("graph", 1, "cupti", "subscription");
  report_slowdowns("200-node graph", result,
                   fmt::format("CUPTI {}, idle {}", format_change(cupti.at("slowdown")),
                               format_change(subscription.at("slowdown"))),
                   0.02);
}

void benchmark_library_calls() {
  const auto [result, budget, subscription] =
      measure_tools("library", 3, "default", "budget", "subscription");
  const auto [cupti] = measure_tools("library", 1, "cupti");

  // The kernels are evenly spaced, so a region's span is its period less one gap between kernels.
  const double period = result.at("undisturbed");
  const double undisturbed_span = period - ((period - cupti.at("busy")) / library_calls_per_region);
  const auto get_span_error = [&](double span, double tool_period) {
    return (span / undisturbed_span * period / tool_period) - 1;
  };
  const auto report_row = [&](const char* name, double value, double cupti_value,
                              std::optional<double> nsys_value, bool is_bound) {
    result_row row{name, "CUPTI " + format_change(cupti_value),
                   (is_bound ? "≤" : "") + format_change(value), "no nsys", std::nullopt};
    if (nsys_value) {
      row.baseline += ", nsys " + format_change(*nsys_value);
      row.target = "nsys / 2";
      row.is_met = !is_bound && std::abs(value) <= std::abs(*nsys_value) / 2;
    }
    report_result(row);
  };
  std::optional<double> nsys_slowdown;
  std::optional<double> nsys_span_error;
  if (nsight_trace::is_available()) {
    // Nsight Systems is attached from the start, so its process has no undisturbed period.
    const nsight_trace trace;
    nsys_slowdown =
        (run_loop_process("library", "nsys", trace.get_command_prefix()).at("period") / period) - 1;
    nsys_span_error = get_span_error(trace.read_projections().at("loop.span"), period);
  }
  report_row("library calls: slowdown", result.at("slowdown"), cupti.at("slowdown"), nsys_slowdown,
             false);
  report_row("library calls: span against the undisturbed one",
             get_span_error(result.at("span"), period),
             get_span_error(cupti.at("span"), cupti.at("undisturbed")), nsys_span_error,
             result.at("span_is_bound") > 0);
  report_result({"library calls, budget 1%: slowdown",
                 "idle CUPTI " + format_change(subscription.at("slowdown")),
                 format_change(budget.at("slowdown")), "idle + 1%",
                 budget.at("slowdown") <= subscription.at("slowdown") + 0.01});
}

/// The chain takes 1 ms, so the bias of the one event pair that gives its true span is under 1%.
void benchmark_dependent_launches() {
  constexpr double error_target = 0.03;
  if (!supports_dependent_launch())
    return report_result({"dependent launches", "", "not on this GPU", "", std::nullopt});
  const auto [result, cupti] = measure_tools("chain", 1, "default", "cupti");
  report_slowdowns("dependent launches", result, "CUPTI " + format_change(cupti.at("slowdown")),
                   0.05);
  const auto get_error = [&](double span) { return (span / result.at("outer_pair_span")) - 1; };
  const double error = get_error(result.at("span"));
  const bool is_bound = result.at("span_is_bound") > 0;
  report_result({"dependent launches: error of the parent",
                 fmt::format("pairs {}, CUPTI {}", format_change(get_error(result.at("pair_span"))),
                             format_change(get_error(cupti.at("span")))),
                 (is_bound ? "≤" : "") + format_change(error), format_change(error_target),
                 !is_bound && std::abs(error) <= error_target});
}

const benchmark_registration real_loop_entries[]{
    {"real/tiny_launches", required_hardware::gpu, benchmark_tiny_launches},
    {"real/graph", required_hardware::gpu, benchmark_large_graph},
    {"real/library_calls", required_hardware::gpu, benchmark_library_calls},
    {"real/dependent_launches", required_hardware::gpu, benchmark_dependent_launches}};

}  // namespace
}  // namespace bench
