#include "cli/comparison_report.hpp"

#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace gputime::cli {
namespace {

using analysis::comparison;
using analysis::comparison_result;

/// The cells of one row. The first is the region's path, already escaped.
using comparison_row = std::array<std::string, 7>;

comparison_row get_comparison_headings() {
  return {"region", "time", "old", "new", "change", "noise", "verdict"};
}

const char* get_result_label(comparison_result result) {
  constexpr std::array labels{"same",    "SLOWER", "faster", "FAILING",
                              "unclear", "added",  "gone",   "empty"};
  return labels.at(static_cast<std::size_t>(result));
}

const char* get_metric_label(analysis::comparison_metric metric) {
  constexpr std::array labels{
      "GPU",        "GPU mean",      "GPU bound",    "GPU p10", "GPU p25",   "GPU p75",  "GPU p90",
      "GPU p99",    "GPU first",     "GPU max rank", "host",    "host mean", "host p25", "host p75",
      "host first", "host max rank", "kernel",       "total",   "wall"};
  static_assert(labels.size() ==
                static_cast<std::size_t>(analysis::comparison_metric::wall_time) + 1);
  return labels.at(static_cast<std::size_t>(metric));
}

std::string format_measured_time(const analysis::run_measurement& measurement) {
  if (!measurement.time) return "-";
  return support::format_time(measurement.time->value, measurement.time->upper_bound);
}

/// @param format_detail Formats `entry.detail`, which is passed to it already escaped.
comparison_row make_comparison_row(const comparison& entry,
                                   std::string (*format_detail)(std::string_view)) {
  const bool is_lower_bound = entry.metric == analysis::comparison_metric::gpu_lower_bound;
  const auto& [before, after] = std::tie(entry.before, entry.after);
  std::string difference = "-";
  std::string noise = "-";
  if (before.time && after.time) {
    const duration baseline = before.time->value;
    const duration absolute_change = std::chrono::abs(after.time->value - baseline);
    const auto format_change = [&](duration time) {
      return baseline >= duration{1} ? support::format_percent(time / baseline)
                                     : detail::format_duration(time);
    };
    difference = (after.time->value < baseline ? "-" : "+") + format_change(absolute_change);
    noise = "±" + format_change(entry.noise);
  }
  std::string result_text =
      entry.result != comparison_result::unchanged ? get_result_label(entry.result) : "";
  if (!entry.detail.empty())
    result_text += ": " + format_detail(support::escape_text(entry.detail));
  if (before.calls != after.calls && before.calls > 0 && after.calls > 0) {
    result_text += fmt::format("{}calls {} → {}", result_text.empty() ? "" : "; ",
                               support::format_call_count(before.calls),
                               support::format_call_count(after.calls));
  }
  return {support::format_path(entry.path) +
              (entry.device ? fmt::format(" (device {})", *entry.device) : ""),
          get_metric_label(entry.metric),
          format_measured_time(before),
          (is_lower_bound ? "≥" : "") + format_measured_time(after),
          difference,
          noise,
          result_text};
}

/// @return For example "1 regression beyond 5% and the noise: 8 same, 1 SLOWER, 1 added."
std::string format_summary(const comparison_report& report) {
  std::map<comparison_result, std::size_t> counts;
  std::size_t regression_count = 0;
  for (const comparison& entry : report.comparisons) {
    ++counts[entry.result];
    if (entry.is_regression()) ++regression_count;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [result, count] : counts)
    parts.push_back(fmt::format("{} {}", count, get_result_label(result)));
  if (regression_count == 0 && !report.errors.empty()) {
    return fmt::format("The runs cannot be compared{}{}.", parts.empty() ? "" : ": ",
                       fmt::join(parts, ", "));
  }
  return fmt::format("{} regression{} beyond {:g}% and the noise{}{}.",
                     regression_count > 0 ? fmt::to_string(regression_count) : "No",
                     regression_count > 1 ? "s" : "", 100 * report.threshold,
                     parts.empty() ? "" : ": ", fmt::join(parts, ", "));
}

/// Markdown interprets no markup, links or mentions in a code span. Only "|", which delimits table
/// cells, needs escaping.
std::string format_code_span(std::string_view text) {
  std::string content;
  std::size_t longest_backtick_run = 0;
  std::size_t backtick_run = 0;
  for (const char character : text) {
    backtick_run = character == '`' ? backtick_run + 1 : 0;
    longest_backtick_run = std::max(longest_backtick_run, backtick_run);
    if (character == '|') content += '\\';
    content += character;
  }
  const std::string fence(longest_backtick_run + 1, '`');
  return fmt::format("{0}{1}{2}{1}{0}", fence, longest_backtick_run > 0 ? " " : "", content);
}

}  // namespace

std::string format_as_text(const comparison_report& report) {
  constexpr std::size_t max_name_width = 44;  // A longer name gets its own line.
  std::vector<comparison_row> rows{get_comparison_headings()};
  const auto format_plain = [](std::string_view detail) { return std::string{detail}; };
  for (const comparison& entry : report.comparisons)
    rows.push_back(make_comparison_row(entry, format_plain));
  std::array<std::size_t, std::tuple_size_v<comparison_row>> widths{};
  for (const comparison_row& cells : rows) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t width = support::get_display_width(cells[i]);
      if (i > 0 || width <= max_name_width) widths[i] = std::max(widths[i], width);
    }
  }

  std::string text;
  for (const comparison_row& cells : rows) {
    const std::size_t name_width = support::get_display_width(cells[0]);
    text += cells[0] + (name_width > widths[0] ? "\n" + std::string(widths[0], ' ')
                                               : std::string(widths[0] - name_width, ' '));
    text += fmt::format("  {:<{}}", cells[1], widths[1]);
    for (std::size_t i = 2; i + 1 < cells.size(); ++i)
      text += fmt::format("  {:>{}}", cells[i], widths[i]);
    text += (cells.back().empty() ? "" : "  ") + cells.back() + '\n';
  }
  text += '\n';
  for (const std::string& caveat : report.caveats)
    text += fmt::format("Warning: {}\n", support::escape_text(caveat));
  for (const std::string& message : report.errors)
    text += fmt::format("Error: {}\n", support::escape_text(message));
  return text + format_summary(report) + '\n';
}

std::string format_as_markdown(const comparison_report& report) {
  std::string text = fmt::format("**{}**\n\n", format_summary(report));
  for (const std::string& message : report.errors) {
    text += fmt::format("Error: {}\n\n", format_code_span(support::escape_text(message)));
  }
  for (const std::string& caveat : report.caveats) {
    text += fmt::format("Warning: {}\n\n", format_code_span(support::escape_text(caveat)));
  }
  text += fmt::format("| {} |\n|---|---|--:|--:|--:|--:|---|\n",
                      fmt::join(get_comparison_headings(), " | "));
  for (const comparison& entry : report.comparisons) {
    comparison_row cells = make_comparison_row(entry, format_code_span);
    cells.front() = format_code_span(cells.front());
    if (entry.is_regression()) cells.back() = fmt::format("**{}**", cells.back());
    text += fmt::format("| {} |\n", fmt::join(cells, " | "));
  }
  return text;
}

}  // namespace gputime::cli
