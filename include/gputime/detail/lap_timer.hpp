#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/duration.hpp>

#include <utility>

namespace gputime::detail {

/// Measures the host time of consecutive phases.
class lap_timer {
 public:
  /// Returns the time since the previous call, or since construction on the first call.
  duration record_lap() noexcept {
    const host_time previous_start = std::exchange(lap_start_, get_host_time());
    return lap_start_ - previous_start;
  }

 private:
  host_time lap_start_ = get_host_time();
};

}  // namespace gputime::detail
