#include "cli/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <system_error>

namespace gputime::cli {
namespace {

/// @return Every signal except the job-control stop signals. Those must stop this process too, or
/// the shell would never regain the terminal.
sigset_t get_forwarded_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int stop_signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, stop_signal);
  return signals;
}

/// @return Whether the child sent the signal or has already received it. The terminal signals the
/// whole process group, except that SIGHUP goes only to the session leader.
bool should_skip_forwarding(const siginfo_t& signal_info, pid_t child) {
  if (signal_info.si_code == SI_KERNEL) {
    return signal_info.si_signo == SIGHUP ? ::getsid(0) != ::getpid()
                                          : signal_info.si_signo != SIGALRM;
  }
  return signal_info.si_pid == child;
}

[[noreturn]] void throw_system_error(int error_number) {
  throw std::system_error{error_number, std::generic_category()};
}

pid_t start_child(std::vector<std::string>& command, const sigset_t& forwarded_signals) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();

  // A successful exec closes this pipe; after a failed one, the child writes `errno` to it.
  std::array<int, 2> error_pipe{};
  if (::pipe2(error_pipe.data(), O_CLOEXEC) != 0) throw_system_error(errno);
  sigset_t inherited_mask;
  ::sigprocmask(SIG_BLOCK, &forwarded_signals, &inherited_mask);
  // If SIGCHLD were ignored, the kernel would discard the child's exit status.
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);

  const pid_t child = ::fork();
  if (child < 0) throw_system_error(errno);
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // SIGKILL cannot be caught and forwarded.
    static_cast<void>(std::signal(SIGCHLD, inherited_action));
    ::sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
    ::execvp(arguments[0], arguments.data());
    const int error_number = errno;
    ::_exit(::write(error_pipe[1], &error_number, sizeof error_number) > 0 ? 0 : 1);
  }
  ::close(error_pipe[1]);
  int error_number = 0;
  const bool has_exec_failed = ::read(error_pipe[0], &error_number, sizeof error_number) > 0;
  ::close(error_pipe[0]);
  if (has_exec_failed) throw_system_error(error_number);
  return child;
}

}  // namespace

exit_status run_child(std::vector<std::string> command) {
  const sigset_t forwarded_signals = get_forwarded_signals();
  const pid_t child = start_child(command, forwarded_signals);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal_info{};
    const int signal = ::sigwaitinfo(&forwarded_signals, &signal_info);
    if (signal > 0 && signal != SIGCHLD && !should_skip_forwarding(signal_info, child))
      ::kill(child, signal);
  }
  if (WIFSIGNALED(status)) return {child, 128 + WTERMSIG(status), WTERMSIG(status)};
  return {child, WEXITSTATUS(status), std::nullopt};
}

bool is_process_running(pid_t process) {
  std::ifstream status{"/proc/" + std::to_string(process) + "/status"};
  // The state is that of the main thread, which may have called pthread_exit.
  bool is_zombie = false;
  for (std::string line; std::getline(status, line);) {
    is_zombie |= line.starts_with("State:\tZ");
    if (is_zombie && line == "Threads:\t1") return false;
  }
  return ::kill(process, 0) == 0;
}

void terminate_with_signal(int signal) {
  ::prctl(PR_SET_DUMPABLE, 0);  // A core dump would overwrite the child's.
  static_cast<void>(std::signal(signal, SIG_DFL));
  sigset_t signal_set;
  sigemptyset(&signal_set);
  sigaddset(&signal_set, signal);
  ::sigprocmask(SIG_UNBLOCK, &signal_set, nullptr);
  static_cast<void>(std::raise(signal));
}

}  // namespace gputime::cli
