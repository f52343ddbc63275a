#pragma once

#include <array>
#include <charconv>
#include <string>

namespace gputime::detail {

/// Formats `value` with `decimals` digits after the point, independently of the locale.
inline std::string format_number(double value, int decimals) {
  std::array<char, 328> text{};  // Large enough for the largest double.
  char* const first = text.data();
  return {first,
          std::to_chars(first, first + text.size(), value, std::chars_format::fixed, decimals).ptr};
}

/// Formats a `fraction` of 0.25 as "25%".
inline std::string format_percent(double fraction, int decimals) {
  return format_number(100 * fraction, decimals) + '%';
}

}  // namespace gputime::detail
