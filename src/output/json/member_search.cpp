#include "output/json/member_search.hpp"

#include "output/json/document.hpp"

#include <algorithm>
#include <memory>

// The loops use pointers so that they are also fast in an unoptimized build.
namespace gputime::output::json {
namespace {

/// @return The position after the string whose opening quote is at `next`.
const char* skip_string(const char* next, const char* end) {
  for (++next; next != end; ++next) {
    if (*next == '"') return next + 1;
    if (*next == '\\' && next + 1 != end) ++next;
  }
  return end;
}

/// @return The position after the comment that starts with the slash at `next`.
const char* skip_comment(const char* next, const char* end) {
  const std::string_view text{next, end};
  if (text.starts_with("//")) return next + std::min(text.find_first_of("\r\n"), text.size());
  if (!text.starts_with("/*")) return next + 1;
  return next + std::min(text.find("*/", 2), text.size() - 2) + 2;
}

const char* find_next_token(const char* next, const char* end) {
  while (next != end) {
    if (*next == '/') {
      next = skip_comment(next, end);
    } else if (*next == ' ' || *next == '\n' || *next == '\r' || *next == '\t') {
      ++next;
    } else {
      break;
    }
  }
  return next;
}

/// @param literal A JSON string with its quotes.
bool is_literal_equal(std::string_view literal, std::string_view key) {
  constexpr std::size_t escape_size = 6;
  const std::size_t size = literal.size() - 2;
  if (size == key.size()) return literal.substr(1, size) == key;
  // Otherwise it is equal only if it has a letter as an escape, from \u0061 to \u007a.
  if (size < key.size() || size > escape_size * key.size() ||
      !(literal.contains("\\u006") || literal.contains("\\u007")))
    return false;
  try {
    const document parsed{literal};
    return parsed.get_text(parsed.get_root()) == key;
  } catch (const parse_error&) {
    return false;
  }
}

}  // namespace

std::string_view skip_whitespace(std::string_view text) {
  const char* const end = std::to_address(text.end());
  return {find_next_token(std::to_address(text.begin()), end), end};
}

std::optional<std::string_view> find_member(std::string_view text, std::string_view key) {
  if (!text.starts_with('{')) return std::nullopt;
  const char* const end = std::to_address(text.end());
  const char* next = std::to_address(text.begin()) + 1;
  for (std::size_t depth = 1; depth > 0 && next != end;) {
    switch (*next) {
      case '"': {
        const char* const literal_start = next;
        const char* const literal_end = skip_string(next, end);
        next = find_next_token(literal_end, end);
        if (depth == 1 && next != end && *next == ':' &&
            is_literal_equal({literal_start, literal_end}, key)) {
          return std::string_view{find_next_token(next + 1, end), end};
        }
        break;
      }
      case '/':
        next = skip_comment(next, end);
        break;
      case '{':
      case '[':
        ++depth;
        ++next;
        break;
      case '}':
      case ']':
        --depth;
        ++next;
        break;
      default:
        ++next;
    }
  }
  return std::nullopt;
}

}  // namespace gputime::output::json
