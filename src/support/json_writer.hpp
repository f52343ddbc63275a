#pragma once

#include "support/text_sink.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace gputime::support {

enum class json_layout : std::uint8_t {
  compact,  ///< No whitespace, except where the caller calls `break_line`.
  indented  ///< One line for each member or element, indented by two spaces for each level.
};

/// Streams JSON to a sink one line at a time, without building a document in memory. The output
/// never contains "<", so it can be embedded in an HTML script element. Exceptions from the sink
/// propagate to the caller.
///
///     json_writer writer{sink};
///     writer.write_object([&] { writer.write_member("calls", 3); });
///     writer.end_document();
class json_writer {
 public:
  explicit json_writer(text_sink sink, json_layout layout = json_layout::compact)
      : sink_{std::move(sink)}, layout_{layout} {}

  /// Writes an object. `write_members()` writes its keys and values.
  template <class Function>
  void write_object(const Function& write_members) {
    open_container('{');
    write_members();
    close_container('}');
  }

  /// Writes an array. `write_elements()` writes its values.
  template <class Function>
  void write_array(const Function& write_elements) {
    open_container('[');
    write_elements();
    close_container(']');
  }

  /// Writes the key of an object member. The next value written is that member's value.
  /// @param key A constant of the format, never user input: for speed, it is not escaped.
  json_writer& write_key(std::string_view key);

  template <class Value>
  void write_member(std::string_view key, const Value& value) {
    write_key(key).write_value(value);
  }

  /// Writes a string. Invalid UTF-8 in `text` becomes U+FFFD.
  void write_value(std::string_view text);

  /// Writes the shortest decimal that round-trips, or null if `number` is not finite.
  void write_value(double number);

  template <std::integral Integer>
  void write_value(Integer value) {
    if constexpr (std::is_same_v<Integer, bool>) {
      write_literal(value ? "true" : "false");
    } else if constexpr (std::is_signed_v<Integer>) {
      write_signed(value);
    } else {
      write_unsigned(value);
    }
  }

  /// Writes null if `value` is empty.
  template <class Value>
  void write_value(const std::optional<Value>& value) {
    value ? write_value(*value) : write_null();
  }

  void write_null() { write_literal("null"); }

  /// Writes `literal` unchanged. It must be a JSON number or keyword.
  void write_literal(std::string_view literal);

  /// Starts the next key, value or closing bracket on a new line, after `indent` spaces.
  void break_line(std::size_t indent = 0) { pending_indent_ = indent; }

  /// Ends the top-level value with a newline and flushes it to the sink. Another may follow.
  void end_document();

  /// @return The number of objects and arrays that are open.
  [[nodiscard]] std::size_t get_depth() const { return depth_; }

 private:
  enum class position : std::uint8_t { container_start, after_key, after_value };

  void begin_token();
  void write_pending_line_break();
  void open_container(char bracket);
  void close_container(char bracket);
  void write_signed(std::int64_t value);
  void write_unsigned(std::uint64_t value);

  text_sink sink_;
  json_layout layout_;
  std::string line_;
  std::size_t depth_ = 0;
  position position_ = position::container_start;
  std::optional<std::size_t> pending_indent_;
};

}  // namespace gputime::support
