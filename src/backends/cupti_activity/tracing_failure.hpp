#pragma once

#include <atomic>
#include <functional>

namespace gputime::backends::cupti_activity {

using failure_handler = std::function<void(const char* reason)>;

/// Why CUPTI has stopped tracing for gputime, if it has. The first reason stays. Thread-safe.
class tracing_failure {
 public:
  static constexpr const char* fatal_error = "it reported a fatal error during the run";
  static constexpr const char* other_client =
      "another client, such as a framework's profiler, took over its records during the run";

  void set_reason(const char* reason) noexcept {
    const char* expected = nullptr;
    reason_.compare_exchange_strong(expected, reason);
  }

  /// Null unless it has failed.
  [[nodiscard]] const char* get_reason() const noexcept { return reason_; }

 private:
  std::atomic<const char*> reason_{nullptr};
};

}  // namespace gputime::backends::cupti_activity
