#include "support/json_writer.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace gputime::support {
namespace {

constexpr std::size_t json_indent_width = 2;

/// Escapes each "<", because "</script" or "<!--" would change how a browser parses a page.
void append_without_angle_brackets(std::string& line, std::string_view text) {
  for (std::size_t index = 0; (index = text.find('<')) != std::string_view::npos;) {
    line.append(text.substr(0, index)).append("\\u003c");
    text.remove_prefix(index + 1);
  }
  line += text;
}

void append_json_string(std::string& line, std::string_view text) {
  const auto is_plain_ascii = [](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  };
  // Nearly all names take this branch, which allocates no temporary string.
  if (std::ranges::all_of(text, is_plain_ascii)) {
    line += '"';
    append_without_angle_brackets(line, text);
    line += '"';
    return;
  }
  append_without_angle_brackets(
      line, nlohmann::json(std::string{text})
                .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace

json_writer& json_writer::write_key(std::string_view key) {
  begin_token();
  line_ += '"';
  line_ += key;
  line_ += '"';
  line_ += ':';
  if (layout_ == json_layout::indented) line_ += ' ';
  position_ = position::after_key;
  return *this;
}

void json_writer::write_value(std::string_view text) {
  begin_token();
  append_json_string(line_, text);
}

void json_writer::write_value(double number) {
  // Adding 0 turns -0 into 0. A parser reads "-0" as the integer 0, so it would not round-trip.
  std::isfinite(number) ? write_literal(fmt::to_string(number + 0)) : write_null();
}

void json_writer::write_signed(std::int64_t value) {
  const fmt::format_int digits{value};
  write_literal({digits.data(), digits.size()});
}

void json_writer::write_unsigned(std::uint64_t value) {
  const fmt::format_int digits{value};
  write_literal({digits.data(), digits.size()});
}

void json_writer::write_literal(std::string_view literal) {
  begin_token();
  line_ += literal;
}

void json_writer::end_document() {
  break_line();
  write_pending_line_break();
  position_ = position::container_start;
}

void json_writer::begin_token() {
  if (position_ == position::after_value) line_ += ',';
  if (layout_ == json_layout::indented && position_ != position::after_key && depth_ > 0) {
    break_line(depth_ * json_indent_width);
  }
  write_pending_line_break();
  position_ = position::after_value;
}

void json_writer::write_pending_line_break() {
  if (!pending_indent_) return;
  const std::size_t indent = *pending_indent_;
  pending_indent_.reset();
  line_ += '\n';
  sink_(line_);
  line_.assign(indent, ' ');
}

void json_writer::open_container(char bracket) {
  begin_token();
  line_ += bracket;
  ++depth_;
  position_ = position::container_start;
}

void json_writer::close_container(char bracket) {
  --depth_;
  if (layout_ == json_layout::indented && position_ == position::after_value) {
    break_line(depth_ * json_indent_width);
  }
  write_pending_line_break();
  line_ += bracket;
  position_ = position::after_value;
}

}  // namespace gputime::support
