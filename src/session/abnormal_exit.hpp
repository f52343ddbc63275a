// Writes a report before the process ends abnormally. The thread that ends it may hold any lock,
// such as the allocator's, so another thread writes the report, and the wait for it has a timeout.
#pragma once

namespace gputime::session {

/// Starts the thread that calls `write_report`, and handles each of SIGINT and SIGTERM whose action
/// is the default. Such a signal requests a report, with its name as the reason, and then
/// terminates the process within 2 s. Only the first call in a process has any effect.
/// @throws std::system_error If the thread cannot be started.
void start_exit_monitor(void (*write_report)(const char* reason));

/// Requests the report, if the monitor has been started, and waits up to 10 s for it. `reason` is a
/// string literal. Async-signal-safe.
void report_abnormal_exit(const char* reason) noexcept;

/// If such a signal has arrived, waits for its report and terminates the process with it. For an
/// exit that would otherwise overtake the signal. Async-signal-safe.
void terminate_if_signaled() noexcept;

}  // namespace gputime::session
