#include "support/thread_clock.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>

namespace gputime::support {

// The kernel makes the TSC its clock source only after checking it across all cores. A library such
// as libfaketime may interpose `clock_gettime`, and the two clocks then disagree.
bool thread_clock::is_tsc_reliable() noexcept {
  static const bool is_reliable = [] {
    std::string source;
    std::ifstream{"/sys/devices/system/clocksource/clocksource0/current_clocksource"} >> source;
    Dl_info provider{};
    return source == "tsc" && read_tsc() != 0 &&
           dladdr(dlsym(RTLD_DEFAULT, "clock_gettime"), &provider) != 0 &&
           std::string_view{provider.dli_fname}.contains("/libc.so");
  }();
  return is_reliable;
}

detail::host_time thread_clock::resynchronize() noexcept {
  constexpr std::uint64_t max_read_cycles = 500;  // An uninterrupted read takes about 100.
  constexpr duration max_interpolation = std::chrono::milliseconds{1};
  if (!uses_tsc_) return detail::get_host_time();

  const std::uint64_t start_cycles = read_tsc();
  const detail::host_time time = detail::get_host_time();
  const std::uint64_t read_cycles = read_tsc() - start_cycles;
  max_interpolated_cycles_ = 0;
  if (read_cycles > max_read_cycles) return time;
  base_ = {start_cycles + read_cycles / 2, time};
  if (origin_.cycles == 0) origin_ = base_;

  const duration baseline = time - origin_.time;
  if (baseline < max_interpolation) return time;
  const duration period = baseline / static_cast<double>(base_.cycles - origin_.cycles);
  // Consecutive measurements disagree after a suspend or a migration of the virtual machine.
  const duration previous_period = std::exchange(cycle_period_, period);
  if (std::abs(previous_period / period - 1) < 1e-3) {
    max_interpolated_cycles_ =
        static_cast<std::uint64_t>(std::min(baseline / 8, max_interpolation) / cycle_period_);
  } else if (previous_period > duration::zero()) {
    origin_ = base_;
    cycle_period_ = {};
  }
  // Moving the origin once a second follows the kernel's frequency adjustments.
  if (baseline > 1'000 * max_interpolation) origin_ = base_;
  return time;
}

}  // namespace gputime::support
