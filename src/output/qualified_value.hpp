#pragma once

#include <cstdint>

namespace gputime::output {

enum class value_qualifier : std::uint8_t { measured, upper_bound, approximate };

/// @return The symbol that precedes a value with this `qualifier`: "", "≤" or "~".
constexpr const char* get_qualifier_symbol(value_qualifier qualifier) {
  if (qualifier == value_qualifier::measured) return "";
  return qualifier == value_qualifier::upper_bound ? "≤" : "~";
}

template <class T>
struct qualified_value {
  T value;
  value_qualifier qualifier;
};

}  // namespace gputime::output
