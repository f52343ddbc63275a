#pragma once

#include <gputime/detail/error/error_message.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/error/status_traits.hpp>
#include <gputime/detail/process_state.hpp>

#include <cstdint>
#include <mutex>

namespace gputime::detail {

/// Counts this thread's failed checks, so that a `failure_baseline` can detect an error that a
/// check has already cleared.
GPUTIME_LOCAL inline std::uint64_t& get_failed_check_count() noexcept {
  thread_local std::uint64_t count = 0;
  return count;
}

/// Notifies the compiled library of `failure`, then calls the program's error handler, or throws
/// `gputime::error` if there is none.
GPUTIME_MAY_THROW GPUTIME_LOCAL __attribute__((cold)) inline void handle_check_failure(
    const failure_info& failure, const check_site& site, check_phase phase) {
  ++get_failed_check_count();
  if (runtime_hooks* hooks = get_process_state().hooks) {
    hooks->on_check_failed(failure.cuda_code, failure.name.c_str());
  }
  std::unique_lock lock{get_process_state().mutex};
  const auto handler = get_process_state().error_handler;
  lock.unlock();
  if (!handler) throw_error(make_check_error(failure, site, phase));
  handler(make_check_error(failure, site, phase));
}

template <class Status>
GPUTIME_MAY_THROW GPUTIME_LOCAL void check_status(Status status, const check_site& site,
                                                  check_phase phase = check_phase::api_call) {
  using traits = status_traits<Status>;
  if (status != traits::success) handle_check_failure(traits::consume_failure(status), site, phase);
}

}  // namespace gputime::detail
