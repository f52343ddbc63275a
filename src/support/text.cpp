#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdint>
#include <cwchar>
#include <utility>

namespace gputime::support {
namespace {

struct decoded_character {
  std::size_t byte_count;
  std::size_t width;
  wchar_t code_point;  ///< Zero for ASCII and for a byte of invalid UTF-8.
  bool is_printable;
};

/// These code points have zero width but can hide text or reorder a line. Zero-width joiners are
/// not included, because many scripts need them.
bool is_invisible_or_bidi_control(wchar_t code_point) {
  constexpr std::array<std::pair<wchar_t, wchar_t>, 9> ranges{{{0xad, 0xad},
                                                               {0x61c, 0x61c},
                                                               {0x200b, 0x200b},
                                                               {0x200e, 0x200f},
                                                               {0x2028, 0x202e},
                                                               {0x2060, 0x206f},
                                                               {0xfeff, 0xfeff},
                                                               {0xfff9, 0xfffb},
                                                               {0xe0000, 0xe007f}}};
  return std::ranges::any_of(ranges, [code_point](auto range) {
    return range.first <= code_point && code_point <= range.second;
  });
}

decoded_character decode_first_character(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text.front());
  if (byte < 0x80) return {1, 1, 0, byte >= ' ' && byte != 0x7f};

  // The C library has the Unicode width tables. `uselocale` affects only this thread, so the
  // program's locale is unchanged.
  static auto* const utf8_locale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const previous_locale = ::uselocale(utf8_locale);
  std::mbstate_t state{};
  wchar_t code_point = 0;
  const std::size_t byte_count = std::mbrtowc(&code_point, text.data(), text.size(), &state);
  const int width = ::wcwidth(code_point);
  ::uselocale(previous_locale);

  if (byte_count > text.size()) return {1, is_utf8_continuation(text.front()) ? 0U : 1U, 0, false};
  return {byte_count, static_cast<std::size_t>(std::max(width, 0)), code_point,
          width >= 0 && !is_invisible_or_bidi_control(code_point)};
}

std::string escape_code_point(char byte, wchar_t code_point) {
  if (code_point != 0) return fmt::format("\\u{{{:x}}}", static_cast<std::uint32_t>(code_point));
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  if (byte == '\t') return "\\t";
  return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
}

}  // namespace

std::string escape_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const decoded_character next = decode_first_character(text);
    const bool is_leading_zero_width = next.width == 0 && result.empty();
    if (next.is_printable && !is_leading_zero_width) {
      result += text.substr(0, next.byte_count);
    } else {
      result += escape_code_point(text.front(), next.code_point);
    }
    text.remove_prefix(next.byte_count);
  }
  return result;
}

std::string format_name(std::string_view name) { return name.empty() ? "\"\"" : escape_text(name); }

std::string format_path(const std::vector<std::string>& path) {
  std::string text;
  for (const std::string& name : path) text += (text.empty() ? "" : "/") + format_name(name);
  return text;
}

std::string format_rank(int rank, std::optional<int> rank_count, std::string_view host) {
  return fmt::format("rank {}{}{}", rank, rank_count ? fmt::format(" of {}", *rank_count) : "",
                     host.empty() ? "" : " on " + escape_text(host));
}

std::size_t get_display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const decoded_character next = decode_first_character(text);
    width += next.width;
    text.remove_prefix(next.byte_count);
  }
  return width;
}

std::string_view get_fitting_prefix(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  while (end < text.size()) {
    const decoded_character next = decode_first_character(text.substr(end));
    if (next.width > width) break;
    width -= next.width;
    end += next.byte_count;
  }
  return text.substr(0, end);
}

std::string_view get_fitting_suffix(std::string_view text, std::size_t width) {
  for (std::size_t remaining_width = get_display_width(text); !text.empty();) {
    const decoded_character next = decode_first_character(text);
    if (remaining_width <= width && next.width > 0) break;
    remaining_width -= next.width;
    text.remove_prefix(next.byte_count);
  }
  return text;
}

std::string_view take_line(std::string_view& text, std::size_t width) {
  std::size_t end = get_fitting_prefix(text, width).size();
  const std::size_t space_index = text.rfind(' ', end);
  if (end < text.size() && space_index != std::string_view::npos && space_index > 0)
    end = space_index;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  return line;
}

}  // namespace gputime::support
