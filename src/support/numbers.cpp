#include "support/numbers.hpp"

#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>

#include <array>

namespace gputime::support {

std::string format_count(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string format_call_count(std::uint64_t call_count) {
  return call_count < 1'000'000'000 ? format_count(call_count)
                                    : fmt::format("{:.2e}", static_cast<double>(call_count));
}

std::string format_percent(double fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  if (fraction >= 9.995) return ">999%";
  return fmt::format("{:.{}f}%", 100 * fraction, fraction < 0.9995 ? 1 : 0);
}

std::string format_time(duration time, bool is_upper_bound) {
  return (is_upper_bound ? "≤" : "") + detail::format_duration(time);
}

std::string format_bytes(std::uint64_t byte_count) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto size = static_cast<double>(byte_count);
  std::size_t unit_index = 0;
  for (; size >= 999.5; ++unit_index) size /= 1000;
  const int decimals = unit_index == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", size, decimals, units.at(unit_index));
}

std::string format_billions(double value) {
  const double scaled = value / 1e9;
  return scaled < 99.95 ? fmt::format("{:#.3g}", scaled) : fmt::format("{:.0f}", scaled);
}

}  // namespace gputime::support
