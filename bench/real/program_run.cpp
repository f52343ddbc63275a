#include <harness/child_job.hpp>
#include <real/program_run.hpp>
#include <support/temporary_directory.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

namespace bench {
namespace {

program_run run_program(const std::string& program, tracing mode, const std::string& environment) {
  std::istringstream output{run_shell_command(
      fmt::format("{} '{}' {} {}", environment, get_sibling_program("real_programs"), program,
                  mode == tracing::on ? "--trace" : ""))};
  program_run run;
  for (std::string path, key, value; std::getline(output, path, '\t') &&
                                     std::getline(output, key, '\t') &&
                                     std::getline(output, value);)
    run.references[path][key] = std::stod(value);
  return run;
}

/// Returns the string value of the first `key` in the JSON file at `path`, or "" if it has none.
std::string read_json_string(const std::string& path, std::string_view key) {
  std::ifstream file{path};
  std::string token;
  while (std::getline(file, token, '"') && token != key) {
  }
  return std::getline(file, token, '"') && std::getline(file, token, '"') ? token : "";
}

}  // namespace

program_run run_timed_program(const std::string& program, tracing mode,
                              const std::string& environment) {
  const gputime::support::temporary_directory directory;
  const std::string path = directory.path() / "profile.json";
  program_run run =
      run_program(program, mode, fmt::format("GPUTIME_OUTPUT='{}' {}", path, environment));
  for (const gputime::region& region : gputime::read(path).regions)
    run.regions[fmt::to_string(fmt::join(region.path, "/"))] = region;
  run.observed = read_json_string(path, "observed");
  return run;
}

program_run run_untimed_program(const std::string& program, tracing mode) {
  return run_program(program, mode, "GPUTIME=off GPUTIME_CLOCK=events GPUTIME_OUTPUT=none");
}

}  // namespace bench
