#include "output/table/kernel_rows.hpp"

#include "output/kernel_labels.hpp"
#include "output/kernel_ranking.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>

namespace gputime::output {
namespace {

constexpr std::size_t min_ranked_kernel_count = 4;
constexpr std::size_t max_ranked_kernel_count = 10;
constexpr double dominant_region_fraction = 0.9;

table_row make_kernel_row(const operation& kernel, const kernel_ranking& ranking) {
  table_row row;
  row.cells[column::calls].text = support::format_call_count(kernel.calls);
  row.cells[column::total].text = detail::format_duration(kernel.total);
  if (const auto share = ranking.compute_share(kernel))
    row.cells[column::share].text = support::format_percent(*share);
  return row;
}

}  // namespace

void add_kernel_table(text_page& page, const profile& data) {
  const kernel_ranking ranking = rank_kernels(data);
  const std::vector<operation>& kernels = ranking.kernels;
  if (ranking.max_region_total >= dominant_region_fraction * ranking.total ||
      kernels.size() < min_ranked_kernel_count)
    return;
  // A summary row for a single kernel would save no space.
  const std::size_t listed_count =
      kernels.size() > max_ranked_kernel_count + 1 ? max_ranked_kernel_count : kernels.size();

  std::vector<table_row> rows;
  std::vector<std::string> names;
  operation omitted;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (i >= listed_count) {
      omitted.add(kernels[i]);
      continue;
    }
    names.push_back(support::format_name(kernels[i].name));
    rows.emplace_back(make_kernel_row(kernels[i], ranking)).cells[column::median].text =
        detail::format_duration(kernels[i].mean());
  }
  if (listed_count < kernels.size()) {
    rows.emplace_back(make_kernel_row(omitted, ranking)).name = {
        fmt::format("({} more)", support::format_count(kernels.size() - listed_count)),
        text_style::faint};
  }

  const std::vector headings{
      make_heading_row("all kernels", {"", "", "calls", "GPU total", "", "share", "mean"})};
  const std::vector<std::string> labels =
      make_kernel_labels(names, text_page::get_max_name_width(headings, rows));
  for (std::size_t i = 0; i < labels.size(); ++i) rows[i].name.text = labels[i];
  page.add_blank_line();
  page.add_table(headings, rows);
}

}  // namespace gputime::output
