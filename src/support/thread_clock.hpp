#pragma once

#include <gputime/detail/host_clock.hpp>

#include <cstdint>

namespace gputime::support {

/// `steady_clock` for one thread, at a third of its cost: it reads that clock once a millisecond
/// and interpolates with the CPU's time-stamp counter (TSC). It can step back by tens of
/// nanoseconds.
class thread_clock {
 public:
  detail::host_time now() noexcept {
    const std::uint64_t elapsed_cycles = read_tsc() - base_.cycles;
    if (elapsed_cycles >= max_interpolated_cycles_) return resynchronize();
    return base_.time +
           cycle_period_ * static_cast<double>(static_cast<std::int64_t>(elapsed_cycles));
  }

 private:
  struct sync_point {
    std::uint64_t cycles = 0;
    detail::host_time time;
  };

  static std::uint64_t read_tsc() noexcept {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }

  static bool is_tsc_reliable() noexcept;
  detail::host_time resynchronize() noexcept;

  sync_point base_;
  std::uint64_t max_interpolated_cycles_ = 0;
  duration cycle_period_{};
  sync_point origin_;  // `cycle_period_` is measured from here.
  bool uses_tsc_ = is_tsc_reliable();
};

}  // namespace gputime::support
