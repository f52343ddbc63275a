#pragma once

#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/time_sample.hpp>

#include <optional>
#include <string>

namespace gputime::detail {

struct stopwatch_result {
  std::optional<time_sample> time;
  std::string failure_reason;  ///< Completes "has no time, because".
};

inline constexpr const char* context_destroyed_reason = "its context was reset or destroyed";
inline constexpr const char* stream_captured_reason =
    "its stream is being captured; time the graph's launch instead";
inline constexpr const char* negative_time_reason = "the driver returned a negative elapsed time";

inline std::string describe_driver_failure(CUresult status) {
  return "the driver returned " + get_driver_error_name(status);
}

/// Times the interval of a `stopwatch`, which begins on construction. The compiled library's
/// implementation observes the program's launches; the header-only one cannot.
class stopwatch_timer {
 public:
  stopwatch_timer() = default;
  stopwatch_timer(const stopwatch_timer&) = delete;
  stopwatch_timer& operator=(const stopwatch_timer&) = delete;
  virtual ~stopwatch_timer() = default;

  /// Call it once, before the other two.
  virtual void stop() = 0;
  [[nodiscard]] virtual bool is_ready() = 0;
  [[nodiscard]] virtual stopwatch_result wait_for_result() = 0;
};

}  // namespace gputime::detail
