// The spans and kernel counts of the CUPTI activity backend, against those of Nsight Systems for
// the same program.
#include <harness/child_job.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/kernels.hpp>
#include <support/nsight.hpp>

#include <gputime/profile.hpp>
#include <gputime/region.hpp>

#include <cmath>

namespace bench {
namespace {

using namespace std::chrono_literals;

struct span_case {
  const char* name;
  std::chrono::microseconds duration;
  int kernel_count;
};

constexpr std::array<span_case, 4> span_cases{
    {{"2us", 2us, 1}, {"10us", 10us, 1}, {"3x10us", 10us, 3}, {"200us", 200us, 1}}};

metric_map measure_spans(const std::string& tool) {
  constexpr int call_count = 100;
  configure_for_tool(tool);
  for (const auto& [name, duration, kernel_count] : span_cases) {
    block_stream(20ms);
    for (int call = 0; call < call_count; ++call) {
      GPUTIME_REGION(name, get_main_stream());
      for (int i = 0; i < kernel_count; ++i) launch_spin(duration);
    }
    synchronize();
  }
  metric_map metrics;
  for (const gputime::region& region : gputime::snapshot().regions) {
    if (region.kind != gputime::region_kind::gpu || !region.gpu) continue;
    metrics[region.path.back() + ".span"] = region.gpu->median.count();
    for (const gputime::operation& operation : region.operations) {
      metrics[region.path.back() + ".kernels"] += static_cast<double>(operation.calls);
    }
  }
  return metrics;
}

const child_job spans_job{"cupti_spans", measure_spans};

void benchmark_cupti_spans() {
  if (!nsight_trace::is_available())
    return report_result({"CUPTI spans", "no nsys", "", "", std::nullopt});
  const metric_map gputime_metrics = spans_job.run("gputime");
  const nsight_trace trace;
  static_cast<void>(spans_job.run("nsys", trace.get_command_prefix()));
  const metric_map nsys_metrics = trace.read_projections();

  for (const span_case& tested_case : span_cases) {
    const std::string name = tested_case.name;
    const double span = gputime_metrics.at(name + ".span");
    const double nsys_span = nsys_metrics.at(name + ".span");
    const double tolerance = std::max(100.0, 0.01 * nsys_span);
    report_result({"CUPTI span, " + name, "nsys " + format_us(nsys_span), format_us(span),
                   "± " + format_us(tolerance), std::abs(span - nsys_span) <= tolerance});
    const double kernel_count = gputime_metrics.at(name + ".kernels");
    const double nsys_kernel_count = nsys_metrics.at(name + ".kernels");
    report_result({"CUPTI kernel count, " + name, fmt::format("nsys {}", nsys_kernel_count),
                   fmt::format("{}", kernel_count), "equal", kernel_count == nsys_kernel_count});
  }
}

const benchmark_registration cupti_spans_entry{"cupti/spans", required_hardware::gpu,
                                               benchmark_cupti_spans};

}  // namespace
}  // namespace bench
