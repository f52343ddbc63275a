#pragma once

#include <cstdint>
#include <string>

namespace gputime::output {

enum class text_style : std::uint8_t { plain, strong, faint, warning, failure };

/// Escaped text, and the style in which a terminal or the HTML page displays it.
struct styled_text {
  std::string text;
  text_style style = text_style::plain;
};

}  // namespace gputime::output
