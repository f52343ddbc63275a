#include <harness/child_job.hpp>
#include <harness/suite.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace bench {
namespace {

std::map<std::string, child_job::function>& get_jobs() {
  static std::map<std::string, child_job::function> jobs;
  return jobs;
}

std::string quote_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char character : text) {
    if (character == '\'') quoted += R"('\')";
    quoted += character;
  }
  return quoted + '\'';
}

}  // namespace

std::string run_shell_command(const std::string& command) {
  std::FILE* const pipe = popen(command.c_str(), "r");  // NOLINT(*-command-processor)
  require(pipe != nullptr, "could not start a child process");
  std::string output;
  for (int character = 0; (character = std::fgetc(pipe)) != EOF;)
    output += static_cast<char>(character);
  require(pclose(pipe) == 0, fmt::format("`{}` failed: {}", command, output));
  return output;
}

std::string get_sibling_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

child_job::child_job(const char* name, function job) : name_{name} { get_jobs()[name] = job; }

metric_map child_job::run(const std::string& argument, const std::string& command_prefix) const {
  std::istringstream output{
      run_shell_command(fmt::format("{} /proc/{}/exe {} {} {}", command_prefix, getpid(),
                                    child_option, name_, quote_for_shell(argument)))};
  metric_map result;
  for (std::string name; output >> name;) output >> result[name];
  return result;
}

int run_child_job(const std::string& job_name, const std::string& argument) try {
  for (const auto& [name, value] : get_jobs().at(job_name)(argument))
    fmt::print("{} {}\n", name, value);
  return EXIT_SUCCESS;
} catch (const std::exception& exception) {
  fmt::print(stderr, "{} {}: {}\n", job_name, argument, exception.what());
  return EXIT_FAILURE;
}

}  // namespace bench
