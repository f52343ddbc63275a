#include "session/process_lifetime.hpp"

#include <gputime/detail/process_state.hpp>

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <exception>
#include <mutex>

#include "config/environment.hpp"
#include "session/abnormal_exit.hpp"
#include "session/profiler_session.hpp"
#include "support/background_thread.hpp"

namespace gputime::session {
namespace {

// Null in every copy of the library but the one that the process uses.
std::atomic<profiler_session*> active_session{nullptr};

// Runs after the program's static destructors, so that their regions count too.
__attribute__((destructor(101))) void write_exit_report() {
  terminate_if_signaled();
  if (profiler_session* session = active_session) session->write_at_exit();
  terminate_if_signaled();
}

void prepare_for_fork() {
  active_session.load()->prepare_for_fork();
  detail::get_process_state().mutex.lock();
}

void resume_parent_after_fork() {
  detail::get_process_state().mutex.unlock();
  active_session.load()->resume_parent_after_fork();
}

void start_child_after_fork() {
  detail::get_process_state().mutex.unlock();
  support::reset_background_thread_count();
  active_session = active_session.load()->create_child_session();
  detail::get_process_state().hooks = active_session;
}

// Exit handlers run in reverse order, so one that is registered after CUDA has started runs before
// CUDA shuts down.
void register_exit_collection() {
  [[maybe_unused]] static const int status = std::atexit([] {
    terminate_if_signaled();
    active_session.load()->collect_at_exit();
  });
}

void handle_context_found() {
  [[maybe_unused]] static const bool is_handled = [] {
    active_session.load()->on_first_context();
    register_exit_collection();
    return true;
  }();
}

void report_before_exit(const char* reason) noexcept {
  unlock_interrupted_recorder();
  report_abnormal_exit(reason);
}

/// Each instantiation installs one handler, once.
template <int Instance>
void install_terminate_handler() noexcept {
  static const std::terminate_handler previous_handler = std::set_terminate([] {
    report_before_exit("std::terminate");
    previous_handler();
  });
}

void install_abnormal_exit_handlers() {
  start_exit_monitor(
      [](const char* reason) { active_session.load()->write_partial_report(reason); });
  install_terminate_handler<0>();
  [[maybe_unused]] static const int status =
      std::at_quick_exit([] { report_before_exit("quick_exit"); });
}

}  // namespace

void start_profiler() {
  detail::process_state& state = detail::get_process_state();
  if (state.hooks != nullptr) return;
  detail::prevent_unload();
  std::call_once(state.library_init_flag, [&state] {
    active_session = new profiler_session{config::read_settings_from_environment(),
                                          {.on_context_found = handle_context_found,
                                           .on_context_created = register_exit_collection,
                                           .on_recording_started = install_abnormal_exit_handlers,
                                           // The program may have replaced the first one.
                                           .on_check_failed = install_terminate_handler<1>}};
    pthread_atfork(prepare_for_fork, resume_parent_after_fork, start_child_after_fork);
    state.hooks = active_session;
  });
}

}  // namespace gputime::session
