#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace gputime::cli {

struct exit_status {
  pid_t pid = 0;
  int code = 0;               ///< As a shell reports it: 128 plus `signal` if there is one.
  std::optional<int> signal;  ///< The signal that killed the process, if any.
};

/// Runs a program with this process's streams and environment, forwards signals to it, and waits
/// for it to exit.
/// @param command The program, which is searched for in PATH, and its arguments.
/// @throws std::system_error if the program cannot be started.
exit_status run_child(std::vector<std::string> command);

/// @return Whether any thread of `process` has yet to exit. False for a zombie.
bool is_process_running(pid_t process);

/// Terminates this process with `signal`, without a core dump.
void terminate_with_signal(int signal);

}  // namespace gputime::cli
