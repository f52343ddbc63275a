#include "output/table/table.hpp"

#include "output/heading.hpp"
#include "output/table/kernel_rows.hpp"
#include "output/table/rows.hpp"
#include "output/table/text_page.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/environment.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

namespace gputime {
namespace output {
namespace {

void add_finding(text_page& page, const finding& reported) {
  const std::string location =
      reported.path.empty() ? "" : " in " + support::format_path(reported.path);
  page.add_blank_line();
  page.add_paragraph({support::escape_text(reported.kind) + location, text_style::warning});
  page.add_paragraph({support::escape_text(reported.message)}, 2, 2);
}

std::string describe_omitted_regions(const table_contents& contents,
                                     const std::string& complete_file) {
  std::vector<std::string> counts;
  if (contents.folded_range_count > 0) {
    counts.push_back(support::format_count(contents.folded_range_count) +
                     " smaller ranges with no GPU work");
  }
  if (const std::size_t count = contents.omitted_region_count; count > 0) {
    counts.push_back(
        fmt::format("{} smaller region{}", support::format_count(count), count == 1 ? "" : "s"));
  }
  if (counts.empty()) return "";
  // A .txt file folds the same ranges.
  const bool is_file_complete =
      !complete_file.empty() &&
      (contents.folded_range_count == 0 || !detail::to_lowercase(complete_file).ends_with(".txt"));
  return fmt::format("({} not shown.) Every region is listed in {}.", fmt::join(counts, " and "),
                     is_file_complete ? fmt::format("\"{}\"", support::escape_text(complete_file))
                     : contents.folded_range_count > 0
                         ? "a .html output"
                         : "a file output, such as GPUTIME_OUTPUT=run.html");
}

std::string format_text_report(const profile& data, bool use_color,
                               std::optional<std::size_t> max_row_count,
                               const std::string& complete_file) {
  text_page page{use_color};
  page.add_paragraph({"gputime: " + format_heading(data), text_style::strong});
  for (const styled_text& note : list_run_notes(data)) page.add_paragraph(note);
  if (!data.regions.empty()) {
    const table_contents contents = build_table_contents(data, max_row_count);
    page.add_blank_line();
    page.add_table(contents.headings, contents.rows);
    page.add_paragraph({describe_omitted_regions(contents, complete_file)});
    add_kernel_table(page, data);
    const std::vector<std::string> legend = format_legend(contents.legend, data);
    if (!legend.empty()) page.add_blank_line();
    for (const std::string& text : legend) page.add_paragraph({text, text_style::faint});
  }
  for (const finding& reported : data.findings) add_finding(page, reported);
  return std::move(page).take_text();
}

}  // namespace

std::string format_table(const profile& data, bool use_color) {
  return format_text_report(data, use_color, std::nullopt, "");
}

std::string format_abridged_table(const profile& data, bool use_color,
                                  const std::string& complete_file) {
  constexpr std::size_t max_row_count = 200;
  return format_text_report(data, use_color, max_row_count, complete_file);
}

}  // namespace output

std::ostream& operator<<(std::ostream& out, const profile& data) {
  const std::string text = output::format_table(data, false);
  out.width(0);  // Every stream insertion resets the width; otherwise it would pad the next.
  return out.write(text.data(), static_cast<std::streamsize>(text.size()));
}

}  // namespace gputime
