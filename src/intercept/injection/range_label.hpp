#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gputime::intercept::injection {

struct range_label {
  std::string_view name;
  std::optional<std::int64_t> tag;
};

/// The suffixes that PyTorch's emit_nvtx adds to an operator's name begin with one of these.
inline constexpr std::array pytorch_suffixes{", seq = ", ", op_id = ", ", stashed seq = "};

inline constexpr std::array counter_words{"step", "iter", "iteration", "batch", "epoch", "frame"};

inline bool ends_with_counter_word(std::string_view text) {
  return std::ranges::any_of(counter_words, [text](std::string_view word) {
    return text.size() >= word.size() &&
           std::equal(word.rbegin(), word.rend(), text.rbegin(), [](char lower, char character) {
             return lower == (character | ('a' - 'A'));
           });
  });
}

inline std::string_view trim_trailing(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

/// Moves the counter into the tag of a name such as "step 17" or "aten::add, seq = 3, op_id = 9",
/// which would otherwise make a region of every call. Other numbers, as in "layer 2", stay.
inline range_label extract_counter(std::string_view name) noexcept {
  for (const std::string_view suffix : pytorch_suffixes) name = name.substr(0, name.find(suffix));

  const std::string_view prefix = trim_trailing(name, "0123456789");
  std::int64_t number = 0;
  const auto parsed =
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  if (parsed.ec != std::errc{}) return {name, std::nullopt};
  const std::string_view stem = trim_trailing(prefix, " _-#:=");
  // With nothing between them, as in "step2", the number is part of a name.
  if (stem.size() == prefix.size() || !ends_with_counter_word(stem)) return {name, {}};
  return {stem, number};
}

/// Independent of the locale. An invalid code point becomes U+FFFD.
inline std::string to_utf8(std::wstring_view text) {
  std::string result;
  for (const wchar_t wide : text) {
    auto code_point = static_cast<std::uint32_t>(std::char_traits<wchar_t>::to_int_type(wide));
    if (code_point > 0x10ffff || (code_point >= 0xd800 && code_point <= 0xdfff))
      code_point = 0xfffd;
    constexpr std::array<std::uint32_t, 3> length_thresholds{0x80, 0x800, 0x10000};
    constexpr std::array<std::uint32_t, 4> lead_bits{0, 0xc0, 0xe0, 0xf0};
    std::size_t continuation_count = 0;
    while (continuation_count < length_thresholds.size() &&
           code_point >= length_thresholds[continuation_count])
      ++continuation_count;
    result +=
        static_cast<char>(lead_bits[continuation_count] | code_point >> (6 * continuation_count));
    while (continuation_count-- > 0)
      result += static_cast<char>(0x80U | (code_point >> (6 * continuation_count) & 0x3fU));
  }
  return result;
}

}  // namespace gputime::intercept::injection
