#include "output/table/operation_rows.hpp"

#include "output/operation_details.hpp"
#include "output/shares.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace gputime::output {
namespace {

constexpr std::size_t rows_per_run = 20;
constexpr std::size_t min_rows_per_region = 3;

table_row make_total_row(const operation& gpu_operation,
                         const std::optional<qualified_value<double>>& share) {
  table_row result;
  result.name.text = support::format_name(gpu_operation.name);
  result.cells[column::calls].text = support::format_call_count(gpu_operation.calls);
  result.cells[column::total].text = detail::format_duration(gpu_operation.total);
  if (share) result.cells[column::share].text = format_share(*share);
  return result;
}

table_row make_detailed_row(const operation& gpu_operation,
                            const std::optional<qualified_value<double>>& share) {
  table_row result = make_total_row(gpu_operation, share);
  result.cells[column::median].text = detail::format_duration(gpu_operation.min);
  result.cells[column::p95].text = detail::format_duration(gpu_operation.mean());
  result.cells[column::max].text = detail::format_duration(gpu_operation.max);
  result.details = {format_operation_details(gpu_operation), text_style::faint};
  return result;
}

}  // namespace

std::size_t count_min_operation_rows(const region& region) {
  return std::min(region.operations.size(), min_rows_per_region + 1);
}

operation_row_selector::operation_row_selector(const profile& data) {
  // Operations with equal totals keep their order.
  std::multimap<duration, const operation*, std::greater<>> by_total;
  for (const region& region : data.regions) {
    for (const operation& gpu_operation : region.operations) {
      by_total.emplace(gpu_operation.total, &gpu_operation);
      if (by_total.size() > rows_per_run) by_total.erase(std::prev(by_total.end()));
    }
  }
  for (const auto& [total, gpu_operation] : by_total) longest_operations_.insert(gpu_operation);
}

std::vector<table_row> operation_row_selector::select_rows(const analysis::profile_node& node) {
  const std::vector<operation>& operations = node.region->operations;
  std::size_t listed_count = std::min(operations.size(), min_rows_per_region);
  while (listed_count < operations.size() &&
         longest_operations_.contains(&operations[listed_count]))
    ++listed_count;
  // A summary row for a single operation would save no space.
  if (listed_count + 1 == operations.size()) ++listed_count;

  std::vector<table_row> rows;
  operation omitted;
  std::optional<qualified_value<double>> omitted_share;
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const auto share = compute_share_of_region(operations[i], node);
    if (i < listed_count) {
      rows.push_back(make_detailed_row(operations[i], share));
      has_varying_shapes_ = has_varying_shapes_ || operations[i].shapes_differ;
    } else {
      omitted.add(operations[i]);
      if (share)
        omitted_share = {
            {share->value + (omitted_share ? omitted_share->value : 0), share->qualifier}};
    }
  }
  if (listed_count < operations.size()) {
    omitted.name =
        fmt::format("({} more)", support::format_count(operations.size() - listed_count));
    rows.emplace_back(make_total_row(omitted, omitted_share)).name.style = text_style::faint;
    has_omitted_operations_ = true;
  }
  return rows;
}

}  // namespace gputime::output
