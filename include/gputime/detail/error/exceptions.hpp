// Replaces `throw` and `catch` in the headers that must also compile with -fno-exceptions.
#pragma once

#include <gputime/detail/export.hpp>
#include <gputime/error.hpp>

#include <cstdio>
#include <exception>
#include <optional>
#include <string>
#include <utility>

namespace gputime::detail {

/// Throws `failure`. Without exceptions, prints it and terminates, as an uncaught one would.
[[noreturn]] GPUTIME_MAY_THROW inline void throw_error(const error& failure) {
#ifdef __cpp_exceptions
  // NOLINTNEXTLINE(bugprone-exception-copy-constructor-throws): then bad_alloc is thrown instead.
  throw failure;
#else
  static_cast<void>(std::fprintf(stderr, "%s\n", failure.what()));
  std::terminate();
#endif
}

/// Sets where `raise_failure` stores its message on this thread, if exceptions are disabled.
class GPUTIME_LOCAL failure_scope {
 public:
  /// If `message` is null, a failure terminates the process, as it does outside any scope.
  explicit failure_scope(std::optional<std::string>* message) noexcept
      : enclosing_message_{std::exchange(get_message(), message)} {}
  ~failure_scope() { get_message() = enclosing_message_; }
  failure_scope(const failure_scope&) = delete;
  failure_scope& operator=(const failure_scope&) = delete;

  static std::optional<std::string>*& get_message() noexcept {
    thread_local std::optional<std::string>* message = nullptr;
    return message;
  }

  /// Whether `raise_failure` has returned in the innermost scope. Always false with exceptions.
  static bool has_failed() noexcept { return get_message() != nullptr && *get_message(); }

 private:
  std::optional<std::string>* enclosing_message_;
};

/// Like `throw_error`, except that without exceptions it returns if `catch_failure` is running.
/// Code under `catch_failure` must therefore be safe to continue, or check
/// `failure_scope::has_failed`.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline void raise_failure(const error& failure) {
#ifndef __cpp_exceptions
  if (std::optional<std::string>* const message = failure_scope::get_message()) {
    if (!*message) *message = failure.what();
    return;
  }
#endif
  throw_error(failure);
}

/// Calls `function`. Returns the message of its exception or its first `raise_failure`, if any.
template <class Function>
GPUTIME_MAY_THROW GPUTIME_LOCAL std::optional<std::string> catch_failure(const Function& function) {
  std::optional<std::string> message;
#ifdef __cpp_exceptions
  try {
    function();
  } catch (const std::exception& exception) {
    message = exception.what();
  } catch (...) {
    message = "an exception of unknown type was thrown";
  }
#else
  const failure_scope scope{&message};
  function();
#endif
  return message;
}

}  // namespace gputime::detail
