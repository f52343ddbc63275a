// Runs measurements that need a separate process.
#pragma once

#include <harness/metrics.hpp>

#include <string>
#include <string_view>

namespace bench {

/// Runs `command` in a shell and returns its standard output. Throws if it fails.
std::string run_shell_command(const std::string& command);

/// Returns the path of the program `name` in this executable's directory.
std::string get_sibling_program(std::string_view name);

/// A function that runs in a child process. Define it at namespace scope, so that the child
/// registers it too.
class child_job {
 public:
  using function = metric_map (*)(const std::string& argument);

  child_job(const char* name, function job);

  /// Runs the job in a new process of this executable, and waits for its metrics. `command_prefix`
  /// precedes the shell command: an assignment such as "NAME=value", or a wrapper command.
  [[nodiscard]] metric_map run(const std::string& argument,
                               const std::string& command_prefix = {}) const;

 private:
  const char* name_;
};

inline constexpr std::string_view child_option = "--child";

/// The entry point of the child process. Returns its exit status.
int run_child_job(const std::string& job_name, const std::string& argument);

}  // namespace bench
