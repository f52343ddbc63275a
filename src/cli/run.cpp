#include <gputime/detail/environment.hpp>
#include <gputime/error.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <optional>

#include "cli/child_process.hpp"
#include "cli/cleanup_process.hpp"
#include "cli/commands.hpp"
#include "cli/range_selection.hpp"
#include "cli/run_outcome.hpp"
#include "config/environment.hpp"
#include "config/values.hpp"
#include "intercept/injection/options.hpp"
#include "model/backend_queries.hpp"
#include "output/destination.hpp"
#include "output/publish.hpp"
#include "support/run_state_directory.hpp"
#include "support/temporary_directory.hpp"
#include "support/text.hpp"

namespace gputime::cli {
namespace {

namespace fs = std::filesystem;
using support::escape_text;

constexpr std::array injection_variables{"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};

void require_no_other_profiler() {
  for (const char* variable : injection_variables) {
    const std::string_view tool = detail::get_environment_value(variable);
    if (tool.empty()) continue;
    throw error{
        fmt::format("gputime: {} is already set, to \"{}\". CUDA allows only one profiler at a "
                    "time: run gputime outside that tool, or unset the variable.",
                    variable, escape_text(tool))};
  }
}

std::string find_injection_module() {
  const fs::path module =
      (fs::read_symlink("/proc/self/exe").parent_path() / GPUTIME_INJECT_PATH).lexically_normal();
  if (fs::exists(module)) return module;
  throw error{fmt::format("gputime: the injection module \"{}\" is missing. Install gputime again.",
                          escape_text(module.string()))};
}

bool is_file_destination(const std::string& destination) {
  return output::parse_destination(destination).format != nullptr;
}

/// Fails before the program starts, not after a long run.
void require_writable(const std::string& file) {
  const std::string directory = fs::path{file}.parent_path();
  if (output::expand_path(directory) != directory) return;
  if (::access(fs::exists(file) ? file.c_str() : directory.c_str(), W_OK) == 0) return;
  throw error{
      fmt::format("gputime: cannot write \"{}\": {}", escape_text(file), std::strerror(errno))};
}

/// @return The destinations from `-o`, or else from GPUTIME_OUTPUT. Empty if neither gives valid
/// ones; the program itself reports an invalid GPUTIME_OUTPUT.
std::optional<std::vector<std::string>> select_outputs(std::vector<std::string> outputs) {
  if (outputs.empty())
    return config::parse_destination_list(detail::get_environment_value("GPUTIME_OUTPUT"));
  if (std::ranges::all_of(outputs, is_file_destination)) outputs.emplace_back("stderr");
  return outputs;
}

/// Makes the paths absolute, because the program may be a script that changes directory.
std::vector<std::string> resolve_destinations(const std::vector<std::string>& outputs) {
  settings configuration;
  configuration.output = outputs;
  std::vector<std::string> destinations = config::validate_settings(configuration).output;
  for (const std::string& destination : destinations) {
    if (is_file_destination(destination)) require_writable(destination);
  }
  return destinations;
}

void set_variable(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

/// Writes the profile of a program that ended normally without using the GPU.
void write_empty_profiles(const std::vector<std::string>& destinations) {
  // While this variable is set, `publish_profile` skips an empty profile.
  ::unsetenv(support::run_state_directory::environment_variable);
  profile empty_profile;
  model::set_run_backend(empty_profile, backend_kind::cupti_activity);
  output::publish_profile(empty_profile, destinations, output::write_trigger::interval, false);
}

exit_status run_injected(const run_options& options) {
  const range_selection selection = parse_range_selection(options);
  require_no_other_profiler();
  const auto outputs = select_outputs(options.outputs);
  const std::vector<std::string> destinations =
      resolve_destinations(outputs.value_or(settings{}.output));
  const support::temporary_directory state_directory{"gputime-run"};
  const cleanup_process cleanup{state_directory.path()};
  for (const char* variable : injection_variables) set_variable(variable, find_injection_module());
  set_variable("GPUTIME", "on");
  set_variable("GPUTIME_CLOCK", "cupti");
  if (outputs) set_variable("GPUTIME_OUTPUT", config::format_destination_list(destinations));
  set_variable(support::run_state_directory::environment_variable, state_directory.path());
  set_variable(intercept::injection::notify_variable, options.notify ? "on" : "off");
  set_variable(intercept::injection::full_names_variable, options.full_names ? "on" : "off");
  export_range_selection(selection);

  settings configuration;
  configuration.output = destinations;
  output::replace_stale_files(configuration, false);

  const std::string program = escape_text(options.command.front());
  exit_status child_exit;
  try {
    child_exit = run_child(options.command);
  } catch (const std::system_error& failure) {
    std::cerr << fmt::format("gputime: cannot run {}: {}\n", program, failure.code().message());
    child_exit.code = failure.code() == std::errc::no_such_file_or_directory ? 127 : 126;
    if (child_exit.code == 127 && !selection.domains.empty()) {
      std::cerr << "gputime: if that is a domain, pass the list as one argument: --domains a,b\n";
    }
    return child_exit;
  }
  const support::run_state_directory run_state{state_directory.path()};
  const run_outcome outcome = recover_missing_reports(program, child_exit, run_state);
  std::cerr << describe_selection(selection, outcome.profiled_processes, run_state);
  if (outcome.has_no_profile) write_empty_profiles(destinations);
  return child_exit;
}

}  // namespace

int run_program(const run_options& options) {
  const exit_status child_exit = run_injected(options);
  if (child_exit.signal) terminate_with_signal(*child_exit.signal);
  return child_exit.code;
}

}  // namespace gputime::cli
