#pragma once

#include <gputime/duration.hpp>

#include <array>
#include <charconv>
#include <string>

namespace gputime::detail {

/// Formats `time` with three significant digits and a suitable unit, independently of the locale:
/// "850 ns", "10.9 µs", "26.0 s", "2.50 h". Nanoseconds have no decimals, because no clock that
/// gputime uses has a finer resolution.
inline std::string format_duration(duration time) {
  struct unit {
    const char* suffix;
    double nanoseconds;
  };
  constexpr std::array<unit, 7> units{{{" ns", 1},
                                       {" µs", 1e3},
                                       {" ms", 1e6},
                                       {" s", 1e9},
                                       {" min", 6e10},
                                       {" h", 3.6e12},
                                       {" d", 8.64e13}}};
  const auto format_value = [](double value, std::chars_format format, int precision) {
    std::array<char, 16> text{};
    char* end = std::to_chars(text.data(), text.data() + text.size(), value, format, precision).ptr;
    return std::string{text.data(), end};
  };

  const char* sign = time.count() <= -0.5 ? "-" : "";
  const double magnitude = time.count() > 0 ? time.count() : 0 - time.count();
  for (const auto& [suffix, nanoseconds] : units) {
    const double value = magnitude / nanoseconds;
    if (value < 999.5) {  // A larger value would round to four digits.
      const int decimals = nanoseconds == 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
      return sign + format_value(value, std::chars_format::fixed, decimals) + suffix;
    }
  }
  return format_value(time.count() / 1e9, std::chars_format::general, 3) + " s";
}

}  // namespace gputime::detail
