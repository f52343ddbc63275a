#include <harness/child_job.hpp>
#include <harness/suite.hpp>
#include <support/nsight.hpp>

#include <gputime/settings.hpp>

#include <fmt/format.h>

#include <sstream>

namespace bench {
namespace {

// A range's GPU projection extends from the start of the first kernel launched in it to the end of
// the last. Event type 59 is a push/pop range.
constexpr const char* projection_query = R"(
    SELECT COALESCE(name.value, pushed.text), MAX(kernel.end) - MIN(kernel.start), COUNT(*)
    FROM NVTX_EVENTS pushed LEFT JOIN StringIds name ON name.id = pushed.textId
    JOIN CUPTI_ACTIVITY_KIND_RUNTIME launch
        ON launch.globalTid = pushed.globalTid AND launch.start BETWEEN pushed.start AND pushed.end
    JOIN CUPTI_ACTIVITY_KIND_KERNEL kernel ON kernel.correlationId = launch.correlationId
    WHERE pushed.eventType = 59 GROUP BY pushed.rowid)";

constexpr const char* print_query_script = R"(
import sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]): print(*row))";

}  // namespace

void configure_for_tool(const std::string& tool) {
  gputime::settings settings = gputime::current_settings();
  if (tool == "nsys") {
    settings.regions = gputime::mode::nvtx;
  } else {
    settings.clock = gputime::gpu_clock::cupti;
  }
  gputime::configure(settings);
}

bool nsight_trace::is_available() {
  return !run_shell_command(R"(command -v "${NSYS:-nsys}" || true)").empty();
}

std::string nsight_trace::get_command_prefix() const {
  return fmt::format(
      R"(sh -c '"${{NSYS:-nsys}}" profile -t cuda,nvtx -s none --cpuctxsw=none )"
      R"(--export sqlite -o "$0/trace" "$@" >"$0/log" && test -s "$0/trace.sqlite" && )"
      R"(sed -En "/^[a-z0-9_.]+ [-+.0-9e]+$/p" "$0/log"' '{}')",
      directory_.path().string());
}

metric_map nsight_trace::read_projections() const {
  std::istringstream rows{
      run_shell_command(fmt::format("python3 -c '{}' '{}/trace.sqlite' '{}'", print_query_script,
                                    directory_.path().string(), projection_query))};
  std::map<std::string, std::vector<double>> spans;
  metric_map result;
  std::string name;
  for (double span = 0, kernel_count = 0; rows >> name >> span >> kernel_count;) {
    spans[name].push_back(span);
    result[name + ".kernels"] += kernel_count;
  }
  for (const auto& [range, range_spans] : spans)
    result[range + ".span"] = compute_median(range_spans);
  return result;
}

}  // namespace bench
