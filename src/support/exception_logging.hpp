#pragma once

#include <atomic>
#include <cstdio>
#include <exception>

namespace gputime::support {

/// Prints the first exception of the process on stderr, and ignores later ones.
inline void log_exception_once(const std::exception& exception) noexcept {
  static std::atomic<bool> logged{false};
  if (logged.exchange(true)) return;
  static_cast<void>(
      std::fprintf(stderr, "gputime: results are incomplete: %s\n", exception.what()));
}

/// Invokes `function` where no exception may escape, such as in a region or a CUPTI callback. Only
/// a failure to allocate memory or to start a thread is expected, and that measurement is lost.
template <class Function>
void invoke_and_log_exceptions(const Function& function) noexcept {
  try {
    function();
  } catch (const std::exception& exception) {
    log_exception_once(exception);
  }
}

}  // namespace gputime::support
