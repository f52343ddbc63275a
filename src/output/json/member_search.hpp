// Finds a member in JSON text without parsing, validating or storing the text. This is many times
// faster than building a `document`.
#pragma once

#include <optional>
#include <string_view>

namespace gputime::output::json {

/// @return `text` without its leading whitespace and comments.
std::string_view skip_whitespace(std::string_view text);

/// @param text Text that starts with a JSON value.
/// @param key A key of lowercase ASCII letters.
/// @return The rest of `text` from the value of the first direct member named `key`; empty if there
/// is none, or if `text` does not start with an object.
std::optional<std::string_view> find_member(std::string_view text, std::string_view key);

}  // namespace gputime::output::json
