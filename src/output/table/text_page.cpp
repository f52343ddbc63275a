#include "output/table/text_page.hpp"

#include "output/name_shortening.hpp"
#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gputime::output {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t indent_step = 2;
constexpr std::size_t min_name_width = 12;
/// The gap between columns shrinks before the name column becomes narrower than this.
constexpr std::size_t preferred_name_width = 20;
constexpr std::size_t max_details_width = 20;
constexpr std::string_view bullet = "· ";

std::vector<std::string> list_names(const std::vector<table_row>& rows) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const table_row& row : rows) names.push_back(row.name.text);
  return names;
}

}  // namespace

table_row make_heading_row(const char* name,
                           const std::array<std::string_view, column::count>& titles) {
  table_row result;
  result.name = {name, text_style::strong};
  std::ranges::transform(titles, result.cells.begin(), [](std::string_view title) {
    return styled_text{std::string{title}, text_style::strong};
  });
  return result;
}

struct text_page::column_widths {
  std::size_t name = 0;
  std::size_t details = 0;
  bool wraps_names = false;
  std::size_t gap = 2;
  std::size_t max_indent_depth = page_width;
  std::array<std::size_t, column::count> cells{};

  column_widths(const std::vector<table_row>& headings, const std::vector<table_row>& rows) {
    expand_to_fit(rows, 0);
    for (const table_row& heading : headings) {
      details = std::max(details, support::get_display_width(heading.details.text));
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (cells[i] > 0)
          cells[i] = std::max(cells[i], support::get_display_width(heading.cells[i].text));
      }
    }
  }

  void expand_to_fit(const std::vector<table_row>& rows, std::size_t depth) {
    for (const table_row& row : rows) {
      name = std::max(name, depth * indent_step + support::get_display_width(row.name.text));
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = std::max(cells[i], support::get_display_width(row.cells[i].text));
      }
      details = std::max(details,
                         std::min(support::get_display_width(row.details.text), max_details_width));
      wraps_names = wraps_names || !row.operations.empty();
      expand_to_fit(row.operations, depth + 2);  // The bullet takes one step.
      expand_to_fit(row.children, depth + 1);
    }
  }

  [[nodiscard]] std::size_t get_width_before(std::size_t end) const {
    std::size_t sum = 0;
    for (std::size_t i = 0; i < end; ++i) sum += cells[i] == 0 ? 0 : gap + cells[i];
    return sum;
  }

  [[nodiscard]] std::size_t get_details_offset() const {
    return get_width_before(column::first) + 2;
  }

  [[nodiscard]] std::size_t get_cells_width() const {
    return std::max(get_width_before(column::count),
                    details > 0 ? get_details_offset() + details : 0);
  }

  [[nodiscard]] std::size_t get_available_name_width() const {
    return page_width - std::min(get_cells_width(), page_width - min_name_width);
  }

  void shrink_to_page() {
    if (get_cells_width() + std::min(name, preferred_name_width) > page_width) gap = 1;
    if (get_cells_width() + std::min(name, preferred_name_width) > page_width) details = 0;
    if (get_cells_width() + min_name_width > page_width) cells[column::first] = 0;
    const std::size_t available_width = get_available_name_width();
    // If the names do not fit, indentation stops at half the width of the name column.
    if (name > available_width) max_indent_depth = available_width / 2 / indent_step;
    name = std::clamp(name, min_name_width, available_width);
  }

  /// A wrapped name can use a whole line and the name column of the next, minus one column that is
  /// lost if a double-width character falls at the line break.
  [[nodiscard]] std::size_t get_max_name_width(std::size_t indent) const {
    const std::size_t first_column_width = name - std::min(name, indent);
    return wraps_names ? page_width - indent + std::max<std::size_t>(first_column_width, 1) - 1
                       : first_column_width;
  }

  /// Beyond `max_indent_depth`, the depth is shown as a number instead.
  [[nodiscard]] std::string make_margin(std::size_t depth) const {
    const std::string depth_label = depth > max_indent_depth ? fmt::format("[{}] ", depth) : "";
    return fmt::format("{:>{}}", depth_label, std::min(depth, max_indent_depth) * indent_step);
  }
};

void text_page::append_styled(std::string_view text, text_style style) {
  constexpr std::array<std::string_view, 5> ansi_codes{"", "\x1b[1m", "\x1b[2m", "\x1b[33m",
                                                       "\x1b[31m"};
  const bool is_colored = use_color_ && style != text_style::plain && !text.empty();
  if (is_colored) text_ += ansi_codes[static_cast<std::size_t>(style)];
  text_ += text;
  if (is_colored) text_ += "\x1b[0m";
}

void text_page::add_paragraph(const styled_text& text, std::size_t first_indent,
                              std::size_t indent) {
  std::string_view remainder = text.text;
  for (std::size_t margin = first_indent; !remainder.empty(); margin = indent) {
    text_.append(margin, ' ');
    append_styled(support::take_line(remainder, page_width - margin), text.style);
    text_ += '\n';
  }
}

void text_page::append_row(std::string_view label, const table_row& row,
                           const column_widths& widths) {
  append_styled(label, row.name.style);
  std::size_t padding = widths.name - std::min(widths.name, support::get_display_width(label));
  for (std::size_t i = 0; i < widths.cells.size(); ++i) {
    if (widths.cells[i] == 0) continue;
    const styled_text& cell = row.cells[i];
    padding += widths.gap + widths.cells[i] - support::get_display_width(cell.text);
    if (cell.text.empty()) continue;
    text_.append(std::exchange(padding, 0), ' ');
    append_styled(cell.text, cell.style);
  }
  const std::size_t details_width = support::get_display_width(row.details.text);
  const bool fits = widths.name + widths.get_details_offset() + details_width <= page_width;
  if (details_width > 0 && fits) {
    text_ += "  ";
    append_styled(row.details.text, row.details.style);
  }
  text_ += '\n';
  if (details_width > 0 && !fits) add_paragraph(row.details, page_width - details_width);
}

void text_page::append_wrapped_row(const std::string& margin, const std::string& name,
                                   const table_row& row, const column_widths& widths) {
  const std::string label = margin + name;
  if (support::get_display_width(label) <= widths.name) {
    append_row(label, row, widths);
    return;
  }
  const std::string_view start = support::get_fitting_prefix(label, page_width);
  const std::string remainder = label.substr(start.size());
  append_styled(start, row.name.style);
  text_ += '\n';
  append_row(
      remainder.empty() ? "" : std::string(support::get_display_width(margin), ' ') + remainder,
      row, widths);
}

void text_page::append_operations(const std::vector<table_row>& rows, std::size_t depth,
                                  const column_widths& widths) {
  if (rows.empty()) return;
  const std::string margin = widths.make_margin(depth).append(bullet);
  const std::size_t indent = support::get_display_width(margin);
  const std::vector<std::string> names = shorten_names(
      remove_namespaces(list_names(rows), page_width - indent), widths.get_max_name_width(indent));
  for (std::size_t i = 0; i < rows.size(); ++i)
    append_wrapped_row(margin, names[i], rows[i], widths);
}

void text_page::append_rows(const std::vector<table_row>& rows, std::size_t depth,
                            const column_widths& widths) {
  if (rows.empty()) return;
  const std::string margin = widths.make_margin(depth);
  const std::vector<std::string> names =
      shorten_names(list_names(rows), widths.get_max_name_width(margin.size()));

  for (std::size_t i = 0; i < rows.size(); ++i) {
    append_wrapped_row(margin, names[i], rows[i], widths);
    const std::size_t indent = margin.size() + indent_step;
    for (const styled_text& note : rows[i].notes) add_paragraph(note, indent, indent + indent_step);
    append_operations(rows[i].operations, depth + 1, widths);
    append_rows(rows[i].children, depth + 1, widths);
  }
}

std::size_t text_page::get_max_name_width(const std::vector<table_row>& headings,
                                          const std::vector<table_row>& rows) {
  return column_widths{headings, rows}.get_available_name_width();
}

void text_page::add_table(const std::vector<table_row>& headings,
                          const std::vector<table_row>& rows) {
  column_widths widths{headings, rows};
  widths.shrink_to_page();

  std::string separator;
  for (std::size_t i = 0; i < widths.name + widths.get_cells_width(); ++i) separator += "─";
  for (const table_row& heading : headings) append_row(heading.name.text, heading, widths);
  add_paragraph({separator, text_style::faint});
  append_rows(rows, 0, widths);
}

}  // namespace gputime::output
