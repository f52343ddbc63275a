#pragma once

#include <gputime/detail/host_clock.hpp>

#include <ctime>

namespace gputime::support {

/// Measures how long the calling thread has been off the CPU, asleep or descheduled. A sample is a
/// system call, so callers take at most one in each `sampling_period`.
class off_cpu_monitor {
 public:
  static constexpr duration sampling_period = std::chrono::milliseconds{1};

  [[nodiscard]] bool is_stale(detail::host_time now) const noexcept {
    return now - sampled_at_ >= sampling_period;
  }

  /// A running total from an arbitrary origin, as of the last sample.
  [[nodiscard]] duration get_total() const noexcept { return total_; }

  void take_sample(detail::host_time now) noexcept {
    timespec cpu_time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu_time);
    sampled_at_ = now;
    total_ = now.time_since_epoch() - std::chrono::seconds{cpu_time.tv_sec} -
             std::chrono::nanoseconds{cpu_time.tv_nsec};
  }

 private:
  detail::host_time sampled_at_;
  duration total_{};
};

}  // namespace gputime::support
