// Escaping and measuring UTF-8 text for a terminal. Widths are in terminal columns, and the
// functions that take a width expect text that is already escaped.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputime::support {

/// Makes untrusted text safe to print on a terminal.
/// @return `text` with an escape sequence for each control character, invisible character,
/// bidirectional control and byte of invalid UTF-8.
std::string escape_text(std::string_view text);

/// @return `name` escaped, or a pair of quotes if it is empty.
std::string format_name(std::string_view name);

/// @return The escaped names of `path`, joined as in "solve/step".
std::string format_path(const std::vector<std::string>& path);

/// @return "rank 0 of 4 on node7", omitting `rank_count` or `host` if it is empty.
std::string format_rank(int rank, std::optional<int> rank_count, std::string_view host);

/// @return The number of columns that `text` occupies.
std::size_t get_display_width(std::string_view text);

/// @return The longest prefix of `text` that fits in `width` columns.
std::string_view get_fitting_prefix(std::string_view text, std::size_t width);

/// @return The longest suffix of `text` that fits in `width` columns.
std::string_view get_fitting_suffix(std::string_view text, std::size_t width);

/// Removes one line from the front of `text`, breaking at a space if possible.
/// @param width The maximum width of the line; at least 2.
/// @return The removed line.
std::string_view take_line(std::string_view& text, std::size_t width);

/// @return Whether `byte` is a UTF-8 continuation byte, not the first byte of a character.
inline bool is_utf8_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

}  // namespace gputime::support
