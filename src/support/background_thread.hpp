// The threads that gputime starts for itself. They receive no signals, and must not keep the
// process alive after the program's own threads have exited.
#pragma once

#include <chrono>
#include <functional>

namespace gputime::support {

/// How often a background thread that waits indefinitely must call `have_program_threads_exited`.
inline constexpr std::chrono::milliseconds program_exit_poll_period{500};

/// Runs `function` on a detached thread that blocks every signal.
/// @throws std::system_error If the thread cannot be started.
void start_background_thread(std::function<void()> function);

/// Whether `main` has called `pthread_exit` and only background threads are left. The process exits
/// when the last of them returns. It allocates no memory.
bool have_program_threads_exited() noexcept;

/// For a forked child, which inherits no background thread.
void reset_background_thread_count() noexcept;

}  // namespace gputime::support
