#pragma once

#include "output/styled_text.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gputime::output {

/// The columns to the right of the names.
namespace column {
enum : std::uint8_t {
  symbols,
  device,
  calls,
  total,
  busy,
  share,
  median,
  p95,
  max,
  first,
  host,
  count
};
}

/// A table row with the rows nested under it. All text is already escaped.
struct table_row {
  styled_text name;
  std::array<styled_text, column::count> cells;
  styled_text details;  ///< Replaces the cells after `max`, or goes on the next line if too wide.
  std::vector<styled_text> notes;
  std::vector<table_row>
      operations;  ///< If any row has operations, long names wrap instead of being shortened.
  std::vector<table_row> children;
};

/// @return A row of column headings. `titles` is indexed by `column`.
table_row make_heading_row(const char* name,
                           const std::array<std::string_view, column::count>& titles);

/// Lays out paragraphs and tables within 100 columns.
class text_page {
 public:
  explicit text_page(bool use_color) : use_color_{use_color} {}

  /// Wraps `text`, indenting its first line by `first_indent` and the others by `indent`.
  void add_paragraph(const styled_text& text, std::size_t first_indent = 0, std::size_t indent = 2);

  /// Aligns `rows` under `headings`, omitting columns that are blank in every row.
  void add_table(const std::vector<table_row>& headings, const std::vector<table_row>& rows);

  /// @return The width that the cells of this table leave for its names.
  static std::size_t get_max_name_width(const std::vector<table_row>& headings,
                                        const std::vector<table_row>& rows);

  void add_blank_line() { text_ += '\n'; }

  [[nodiscard]] std::string take_text() && { return std::move(text_); }

 private:
  struct column_widths;

  void append_styled(std::string_view text, text_style style);
  void append_row(std::string_view label, const table_row& row, const column_widths& widths);
  void append_wrapped_row(const std::string& margin, const std::string& name, const table_row& row,
                          const column_widths& widths);
  void append_operations(const std::vector<table_row>& rows, std::size_t depth,
                         const column_widths& widths);
  void append_rows(const std::vector<table_row>& rows, std::size_t depth,
                   const column_widths& widths);

  bool use_color_;
  std::string text_;
};

}  // namespace gputime::output
