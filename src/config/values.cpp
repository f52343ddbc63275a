#include "config/values.hpp"

#include "output/destination.hpp"

#include <gputime/detail/environment.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace gputime::config {
namespace {

struct quantity {
  double number;
  std::string unit;
};

std::optional<quantity> parse_quantity(std::string_view text) {
  std::string normalized = detail::to_lowercase(text.substr(text.starts_with('+') ? 1 : 0));
  if (const std::size_t comma = normalized.find(','); comma != std::string::npos) {
    const std::size_t end =
        std::min(normalized.find_first_not_of("0123456789", comma + 1), normalized.size());
    // Ambiguous: in "1,000" the comma may be a thousands separator.
    if (end - comma == 4 && comma > 0 && normalized.front() != '0') return std::nullopt;
    normalized[comma] = '.';
  }
  double number = 0;
  const auto [end, status] =
      std::from_chars(normalized.data(), normalized.data() + normalized.size(), number);
  if (status != std::errc{}) return std::nullopt;
  return quantity{number, std::string{detail::trim_whitespace(end)}};
}

constexpr std::string_view invalid_separators = " \t\n;:";

/// "stderr;run.json" is a valid file name, but is almost certainly a list with the wrong separator.
bool is_list_like(std::string_view item) {
  const std::size_t separator = item.find_first_of(invalid_separators);
  return separator != std::string_view::npos &&
         output::try_parse_destination(item.substr(0, separator));
}

std::size_t find_unescaped_comma(std::string_view list) {
  std::size_t position = 0;
  while (position < list.size() && list[position] != ',')
    position += list[position] == '\\' ? 2U : 1U;
  return std::min(position, list.size());
}

std::string remove_escapes(std::string_view item) {
  std::string unescaped;
  for (std::size_t position = 0; position < item.size(); ++position) {
    if (item[position] == '\\' && position + 1 < item.size()) ++position;
    unescaped += item[position];
  }
  return unescaped;
}

}  // namespace

std::optional<int> parse_integer(std::string_view text) {
  text = detail::trim_setting_value(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  int number = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<double> parse_percentage(std::string_view text) {
  const auto value = parse_quantity(text);
  if (!value || (value->unit != "%" && value->unit != "percent")) return std::nullopt;
  return value->number / 100;
}

std::optional<duration> parse_duration(std::string_view text) {
  struct unit {
    std::string_view spellings;
    double seconds;
  };
  constexpr std::array units{unit{"|ms|msec|millisecond|milliseconds|", 1e-3},
                             unit{"||s|sec|secs|second|seconds|", 1},
                             unit{"|m|min|mins|minute|minutes|", 60},
                             unit{"|h|hr|hrs|hour|hours|", 3600}, unit{"|d|day|days|", 86400}};
  const auto value = parse_quantity(text);
  if (!value) return std::nullopt;
  for (const auto& [spellings, seconds] : units) {
    if (spellings.contains('|' + value->unit + '|')) {
      return duration{value->number * (seconds * 1e9)};
    }
  }
  return std::nullopt;
}

std::optional<std::vector<std::string>> parse_destination_list(std::string_view text) {
  if (const auto switch_value = detail::parse_switch(text)) {
    return std::vector<std::string>{*switch_value ? "stderr" : "none"};
  }
  std::vector<std::string> items;
  while (!text.empty()) {
    const std::size_t comma = find_unescaped_comma(text);
    const std::string_view item = detail::trim_setting_value(text.substr(0, comma));
    text.remove_prefix(std::min(comma + 1, text.size()));
    if (item.empty()) continue;
    items.push_back(remove_escapes(item));
    if (!output::try_parse_destination(items.back()) || is_list_like(item)) return std::nullopt;
  }
  if (items.empty()) return std::nullopt;
  return items;
}

std::string format_destination_list(const std::vector<std::string>& destinations) {
  std::string list;
  for (const std::string& destination : destinations) {
    if (!list.empty()) list += ',';
    for (const char character : destination) {
      if (character == ',' || character == '\\' || invalid_separators.contains(character))
        list += '\\';
      list += character;
    }
  }
  return list.empty() ? "none" : list;
}

}  // namespace gputime::config
