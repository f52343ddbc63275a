// Reads and parses environment variables.
#pragma once

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace gputime::detail {

inline std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view whitespace = " \t\r\n";
  const auto first = text.find_first_not_of(whitespace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(whitespace) - first + 1);
}

/// Removes the whitespace and the pair of quotes that env files and job scripts leave around a
/// value.
inline std::string_view trim_setting_value(std::string_view text) {
  text = trim_whitespace(text);
  const bool is_quoted = text.size() >= 2 && (text.front() == '"' || text.front() == '\'') &&
                         text.find(text.front(), 1) == text.size() - 1;
  return is_quoted ? trim_whitespace(text.substr(1, text.size() - 2)) : text;
}

/// Converts ASCII letters only, because `std::tolower` depends on the program's locale.
inline std::string to_lowercase(std::string_view text) {
  std::string result{text};
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

/// Returns the trimmed value of the variable `name`, or an empty string if it is unset.
inline std::string_view get_environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? trim_setting_value(value) : std::string_view{};
}

/// Parses on/off, 1/0, true/false or yes/no, ignoring case. Returns nullopt for any other `text`.
inline std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = to_lowercase(text);
  if (word == "on" || word == "1" || word == "true" || word == "yes") return true;
  if (word == "off" || word == "0" || word == "false" || word == "no") return false;
  return std::nullopt;
}

/// Prints one line to stderr: that the variable `name` is invalid, its `accepted_values`, and the
/// `fallback_value` that is used instead.
inline void report_invalid_setting(const char* name, const char* accepted_values,
                                   const char* fallback_value) {
  std::string value{get_environment_value(name)};
  for (char& c : value) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') c = '?';
  }
  const std::string line = std::string{"gputime: "} + name + "=\"" + value +
                           "\" is not valid: it accepts " + accepted_values + ". Using " +
                           fallback_value + ".\n";
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

/// Returns the variable `name` as parsed by `parse_switch`, or `fallback` if it is unset or
/// invalid. An invalid value is reported on stderr.
inline bool get_environment_switch(const char* name, bool fallback) {
  const std::string_view text = get_environment_value(name);
  const std::optional<bool> value = parse_switch(text);
  if (!value && !text.empty()) report_invalid_setting(name, "on or off", fallback ? "on" : "off");
  return value.value_or(fallback);
}

/// Returns the value of the first variable in `names` that holds a non-negative integer.
inline std::optional<int> get_first_environment_integer(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string text{get_environment_value(name)};
    const char* last = text.data() + text.size();
    int number = 0;
    const auto [end, status] = std::from_chars(last - text.size(), last, number);
    if (status == std::errc{} && end == last && number >= 0) return number;
  }
  return std::nullopt;
}

}  // namespace gputime::detail
