#pragma once

#include "output/qualified_value.hpp"
#include "output/styled_text.hpp"
#include "support/json_writer.hpp"

#include <gputime/duration.hpp>
#include <gputime/operation.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <concepts>
#include <optional>
#include <string_view>
#include <vector>

namespace gputime::output {

/// Adds the conventions of the page's data to `json_writer`. The `add_` functions write an object
/// member, but omit it if its value is unknown or empty, as most members of most regions are.
class page_data_writer : public support::json_writer {
 public:
  using json_writer::json_writer;

  /// Rounds to six significant digits, which exceeds the page's and the timers' precision.
  void write_rounded(double value) {
    // Most values are histogram bucket midpoints. They are integers, which format much faster.
    if (std::abs(value) < 1e9 && value == std::trunc(value)) {
      write_value(static_cast<int>(value));
    } else if (std::isfinite(value)) {
      write_literal(fmt::format("{:.6g}", value));
    } else {
      write_null();
    }
  }

  void write_rounded(duration time) { write_rounded(time.count()); }

  void add_text(std::string_view key, std::string_view text) {
    if (!text.empty()) write_member(key, text);
  }

  template <std::integral Integer>
  void add_number(std::string_view key, Integer value) {
    write_member(key, value);
  }

  void add_number(std::string_view key, double value) {
    if (!std::isfinite(value)) return;
    write_key(key);
    write_rounded(value);
  }

  void add_number(std::string_view key, duration time) { add_number(key, time.count()); }

  /// Writes a measured value as a number, and any other as a pair such as ["≤", 12].
  template <class T>
  void add_number(std::string_view key, const qualified_value<T>& number) {
    if (number.qualifier == value_qualifier::measured) return add_number(key, number.value);
    write_key(key).write_array([&] {
      write_value(get_qualifier_symbol(number.qualifier));
      write_rounded(number.value);
    });
  }

  template <class T>
  void add_number(std::string_view key, const std::optional<T>& value) {
    if (value) add_number(key, *value);
  }

  void add_operation_times(const operation& gpu_operation) {
    add_number("calls", gpu_operation.calls);
    add_number("total", gpu_operation.total);
    add_number("min", gpu_operation.min);
    add_number("mean", gpu_operation.mean());
    add_number("max", gpu_operation.max);
  }

  /// `write_element(element)` writes one value for each of `elements`.
  template <class T, class Function>
  void add_array(std::string_view key, const std::vector<T>& elements,
                 const Function& write_element) {
    if (elements.empty()) return;
    write_key(key).write_array([&] {
      for (const T& element : elements) write_element(element);
    });
  }

  /// Writes the member "notes", as pairs of text and CSS class.
  void add_notes(const std::vector<styled_text>& notes) {
    static constexpr std::array css_classes{"plain", "strong", "faint", "warning", "failure"};
    add_array("notes", notes, [&](const styled_text& note) {
      write_array([&] {
        write_value(note.text);
        write_value(css_classes.at(static_cast<std::size_t>(note.style)));
      });
    });
  }
};

}  // namespace gputime::output
