#include "session/abnormal_exit.hpp"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "support/background_thread.hpp"
#include "support/exception_logging.hpp"
#include "support/replacement_file.hpp"

namespace gputime::session {
namespace {

constexpr int exit_report_timeout_ms = 10'000;
constexpr int signal_report_timeout_ms = 1'500;
// The program would have ended at the signal, so the interrupted thread is suspended. It must
// resume after a while, as it may hold a lock that the report needs.
constexpr int handler_wait_ms = 250;

// A forked child inherits the handlers but not the thread, so the rest is valid only in this
// process.
std::atomic<pid_t> monitored_pid{0};
sem_t request_semaphore;
std::atomic<const char*> report_reason{nullptr};  // The first request's.
std::atomic<bool> is_report_written{false};
std::atomic<bool> is_report_abandoned{false};
std::atomic<int> received_signal{0};
std::atomic<std::int64_t> signal_deadline_ms{0};  // Set before `received_signal`.

// These are async-signal-safe, up to `handle_signal`.

bool is_monitored() noexcept { return monitored_pid == getpid(); }

void request_report(const char* reason) noexcept {
  const char* no_reason = nullptr;
  report_reason.compare_exchange_strong(no_reason, reason);
  sem_post(&request_semaphore);
}

/// Reads the clock that also counts a suspension of the system, as a launcher's grace period does.
std::int64_t read_monotonic_clock_ms() noexcept {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::int64_t{time.tv_sec} * 1'000 + time.tv_nsec / 1'000'000;
}

/// Returns false if the report has not been written by `deadline_ms`.
bool wait_for_report(std::int64_t deadline_ms) noexcept {
  constexpr int interval_ms = 5;
  while (!is_report_written && read_monotonic_clock_ms() < deadline_ms)
    poll(nullptr, 0, interval_ms);
  return is_report_written;
}

/// Writes one line to stderr, unless that would block or raise SIGPIPE.
void log_abandoned_report() noexcept {
  if (is_report_abandoned.exchange(true)) return;
  const char* const reason = report_reason;
  std::array<char, 160> line{};
  std::size_t size = 0;
  for (const std::string_view text :
       {"gputime: the report timed out after ", reason != nullptr ? reason : "a signal",
        " and was abandoned; its outputs may be missing or out of date\n"}) {
    size += text.copy(line.data() + size, line.size() - size);
  }
  pollfd request{STDERR_FILENO, POLLOUT, 0};
  if (poll(&request, 1, 0) != 1 || request.revents != POLLOUT) return;
  [[maybe_unused]] const ssize_t written_size = ::write(STDERR_FILENO, line.data(), size);
}

void terminate_with_signal(int signal_number) noexcept {
  support::remove_temporary_file();
  static_cast<void>(std::signal(signal_number, SIG_DFL));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal_number);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  static_cast<void>(std::raise(signal_number));
}

bool has_handler(int signal_number, void (*handler)(int)) noexcept {
  struct sigaction action{};
  return sigaction(signal_number, nullptr, &action) == 0 && action.sa_handler == handler;
}

void handle_signal(int signal_number) {
  // A handler that the program installed later may chain to this one, and then decides for itself.
  if (!has_handler(signal_number, handle_signal)) return;
  if (!is_monitored()) return terminate_with_signal(signal_number);
  const int saved_errno = errno;
  // A launcher and its parent may both forward the signal, so a second one does not end the report.
  const std::int64_t signal_time_ms = read_monotonic_clock_ms();
  std::int64_t no_deadline = 0;
  signal_deadline_ms.compare_exchange_strong(no_deadline,
                                             signal_time_ms + signal_report_timeout_ms);
  int no_signal = 0;
  received_signal.compare_exchange_strong(no_signal, signal_number);
  request_report(signal_number == SIGINT ? "SIGINT" : "SIGTERM");
  if (wait_for_report(signal_time_ms + handler_wait_ms)) terminate_with_signal(received_signal);
  errno = saved_errno;
}

/// Returns false if the program's threads have exited instead.
bool wait_for_request() noexcept {
  using std::chrono::system_clock;
  do {
    const auto deadline =
        (system_clock::now() + support::program_exit_poll_period).time_since_epoch();
    const timespec deadline_spec{deadline / std::chrono::seconds{1},
                                 deadline % std::chrono::seconds{1} / std::chrono::nanoseconds{1}};
    if (sem_timedwait(&request_semaphore, &deadline_spec) == 0) return true;
  } while (!support::have_program_threads_exited());
  return false;
}

/// The report has a thread of its own, so that this one can end the process if the report blocks.
void run_monitor(void (*write_report)(const char*)) noexcept {
  monitored_pid = getpid();
  monitored_pid.notify_one();
  if (wait_for_request()) {
    support::invoke_and_log_exceptions([write_report] {
      support::start_background_thread([write_report] {
        write_report(report_reason);
        is_report_written = true;
      });
    });
    do {
      terminate_if_signaled();
    } while (wait_for_request());
  }
  monitored_pid = 0;
}

}  // namespace

void start_exit_monitor(void (*write_report)(const char* reason)) {
  static std::atomic<pid_t> starting_pid{0};
  const pid_t pid = getpid();
  if (starting_pid.exchange(pid) == pid) return;
  sem_init(&request_semaphore, 0, 0);
  report_reason = nullptr;
  is_report_written = false;
  is_report_abandoned = false;
  received_signal = 0;
  signal_deadline_ms = 0;
  const pid_t previous_pid = monitored_pid;
  support::start_background_thread([write_report] { run_monitor(write_report); });
  monitored_pid.wait(previous_pid);  // A starting thread holds locks, which fork() would inherit.

  if (pid == 1) return;  // The default action does not terminate process 1, as in a container.
  struct sigaction action{};
  action.sa_handler = handle_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal_number : {SIGINT, SIGTERM}) {
    if (has_handler(signal_number, SIG_DFL)) sigaction(signal_number, &action, nullptr);
  }
}

void report_abnormal_exit(const char* reason) noexcept {
  if (!is_monitored()) return;
  request_report(reason);
  if (!wait_for_report(read_monotonic_clock_ms() + exit_report_timeout_ms)) log_abandoned_report();
  terminate_if_signaled();
}

void terminate_if_signaled() noexcept {
  if (!is_monitored() || received_signal == 0) return;
  if (!wait_for_report(signal_deadline_ms)) log_abandoned_report();
  terminate_with_signal(received_signal);
}

}  // namespace gputime::session
