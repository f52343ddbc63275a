// The wall time that `gputime run` adds to summarize an unmodified program.
#include <harness/child_job.hpp>
#include <harness/process.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/nsight.hpp>
#include <support/numbers.hpp>

#ifdef GPUTIME_COMMAND
namespace bench {
namespace {

void benchmark_summary_time(std::uint64_t launch_count, int round_count) {
  constexpr double target = 0.25;
  const std::string count_text = gputime::support::format_count(launch_count);
  const std::string program = get_sibling_program("launches");
  const std::string gputime_command = "'" GPUTIME_COMMAND "' run";
  const auto measure_with_tool = [&](const std::string& tool) -> metric_map {
    const double start = read_wall_clock();
    const std::string output =
        run_shell_command(fmt::format("{} '{}' {} 2>&1", tool, program, launch_count));
    const double wall_time = read_wall_clock() - start;
    if (tool == gputime_command) {
      const std::string kernel_rows =
          output.substr(std::min(output.find("empty_kernel"), output.size()));
      require(kernel_rows.find(count_text) != std::string::npos,
              "the summary is incomplete: " + output);
    }
    return {{"wall", wall_time}};
  };
  const auto [no_tool, with_gputime] =
      measure_interleaved(round_count, measure_with_tool, "", gputime_command);
  const double added_time = with_gputime.at("wall") - no_tool.at("wall");
  set_counter("no_tool", no_tool.at("wall"));

  result_row row{fmt::format("time added for a summary of {}", count_text), "no nsys",
                 format_ms(added_time), "nsys / 4", std::nullopt};
  if (nsight_trace::is_available()) {
    const double nsys_added_time =
        measure_with_tool(nsight_trace{}.get_command_prefix()).at("wall") - no_tool.at("wall");
    row.baseline = "nsys " + format_ms(nsys_added_time);
    row.is_met = added_time <= target * nsys_added_time;
  }
  report_result(row);
}

const benchmark_registration run_entries[]{
    {"run/summary", required_hardware::gpu, [] { benchmark_summary_time(1'000, 5); }},
    {"long/run_summary", required_hardware::gpu, [] { benchmark_summary_time(1'000'000, 1); }}};

}  // namespace
}  // namespace bench
#endif
