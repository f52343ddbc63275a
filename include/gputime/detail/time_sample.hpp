#pragma once

#include <gputime/duration.hpp>

#include <algorithm>

namespace gputime::detail {

/// The time of one call, with measurement overhead subtracted. If `is_upper_bound` is set, the true
/// time lies between `lower_bound` and `value`.
struct time_sample {
  duration value{};
  duration lower_bound{};
  bool is_upper_bound = false;
  /// Upper bound on the part of `value` in which the GPU waited for the host between operations.
  duration max_idle_time{};

  static time_sample make_exact(duration time) noexcept { return {time, time, false}; }
};

inline duration clamp_to_zero(duration time) noexcept { return std::max(time, duration::zero()); }

}  // namespace gputime::detail
