#pragma once

#include <gputime/duration.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Parsers for the values of settings. Each returns an empty optional if `text` is invalid.
namespace gputime::config {

/// @param text Decimal digits with an optional sign, such as "10" or "+010".
std::optional<int> parse_integer(std::string_view text);

/// @param text For example "1%", "0.5 %" or "0,5%".
/// @return The fraction: 0.01 for "1%".
std::optional<double> parse_percentage(std::string_view text);

/// @param text For example "500ms", "5 min" or "1h". A number without a unit is in seconds.
std::optional<duration> parse_duration(std::string_view text);

/// @param text Comma-separated destinations. A backslash escapes the next character.
std::optional<std::vector<std::string>> parse_destination_list(std::string_view text);

/// @return The text that `parse_destination_list` parses as `destinations`.
std::string format_destination_list(const std::vector<std::string>& destinations);

}  // namespace gputime::config
