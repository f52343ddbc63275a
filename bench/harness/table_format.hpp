// Formats the cells of the results table.
#pragma once

#include <fmt/format.h>

#include <string>

namespace bench {

inline std::string format_ns(double nanoseconds) { return fmt::format("{:.1f} ns", nanoseconds); }
inline std::string format_us(double nanoseconds) {
  return fmt::format("{:.2f} µs", nanoseconds / 1e3);
}
inline std::string format_ms(double nanoseconds) {
  return fmt::format("{:.1f} ms", nanoseconds / 1e6);
}
inline std::string format_mib(double bytes) { return fmt::format("{:.2f} MiB", bytes / (1 << 20)); }
inline std::string format_percent(double fraction) {
  return fmt::format("{:.2f}%", fraction * 100);
}
inline std::string format_ratio(double ratio) { return fmt::format("{:.2f} times", ratio); }

inline std::string format_event_baselines(double synchronous_ns, double event_pair_ns) {
  return fmt::format("sync {:.1f}, pair {}", synchronous_ns / 1e3, format_us(event_pair_ns));
}

}  // namespace bench
