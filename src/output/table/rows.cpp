#include "output/table/rows.hpp"

#include "output/annotations.hpp"
#include "output/heading.hpp"
#include "output/range_folding.hpp"
#include "output/shares.hpp"
#include "output/table/operation_rows.hpp"
#include "output/table/region_selection.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gputime::output {
namespace {

styled_text make_unknown_cell() { return {"-", text_style::faint}; }

bool is_loose(const region& region) { return region.kind == region_kind::loose; }

styled_text make_share_cell(const std::optional<qualified_value<double>>& share) {
  return share ? styled_text{format_share(*share)} : make_unknown_cell();
}

class row_builder {
 public:
  row_builder(const profile& data, const node_set& folded)
      : data_{&data}, folded_{&folded}, is_host_only_{is_host_only_run(data)}, operations_{data} {}

  /// Restricts `build_rows` to the largest regions of `tree`.
  /// @return The number of regions that it will omit.
  std::size_t limit_rows(const analysis::profile_tree& tree, std::size_t max_row_count) {
    selected_nodes_ = select_largest_regions(tree, *folded_, is_host_only_, max_row_count);
    return tree.get_nodes().size() - folded_->size() - selected_nodes_->size();
  }

  std::vector<table_row> build_rows(const std::vector<const analysis::profile_node*>& nodes) {
    std::vector<table_row> rows;
    if (!selected_nodes_) rows.reserve(nodes.size() + 1);
    for (const analysis::profile_node* node : nodes) {
      if (selected_nodes_ ? !selected_nodes_->contains(node) : folded_->contains(node)) continue;
      table_row& row = rows.emplace_back(build_row(*node));
      row.operations = operations_.select_rows(*node);
      row.children = build_rows(node->children);
      add_outside_time(row, *node);
    }
    return rows;
  }

  [[nodiscard]] bool has_operations() const { return operations_.has_operations(); }

  [[nodiscard]] legend_usage get_legend_usage() const {
    legend_usage result = usage_;
    result.omitted_operations = operations_.has_omitted_operations();
    result.shapes_differ = operations_.has_varying_shapes();
    return result;
  }

 private:
  styled_text make_time_cell(const std::optional<qualified_value<duration>>& time) {
    if (!time) return make_unknown_cell();
    const bool is_upper_bound = time->qualifier == value_qualifier::upper_bound;
    usage_.upper_bound = usage_.upper_bound || is_upper_bound;
    return {get_qualifier_symbol(time->qualifier) + detail::format_duration(time->value),
            is_upper_bound ? text_style::warning : text_style::plain};
  }

  styled_text make_time_cell(const std::optional<duration>& time, bool upper_bound) {
    if (!time) return make_unknown_cell();
    return make_time_cell(
        {{*time, upper_bound ? value_qualifier::upper_bound : value_qualifier::measured}});
  }

  table_row build_row(const analysis::profile_node& node) {
    const region& region = *node.region;
    const time_domain domain = get_displayed_domain(region, is_host_only_);
    table_row result;
    result.name.text = format_region_label(node);

    auto& cells = result.cells;
    if (needs_device_column(*data_)) {
      cells[column::device] =
          region.device ? styled_text{fmt::to_string(*region.device)} : make_unknown_cell();
    }
    cells[column::calls] = {support::format_call_count(region.calls),
                            region.failed > 0 ? text_style::failure : text_style::plain};
    if (domain == time_domain::host && !is_host_only_) {
      cells[column::total] = {"(host)", text_style::faint};
      usage_.host_region = true;
    } else {
      cells[column::total] = make_time_cell(get_total(region, domain));
    }
    if (node.parent != nullptr)
      cells[column::share] = make_share_cell(compute_share_of_parent(node, domain));
    if (region.busy) cells[column::busy] = make_time_cell(region.busy, false);
    // The calls of a loose region are unrelated operations, which have their own rows.
    if (!is_loose(region)) {
      add_statistics(result, domain == time_domain::gpu ? region.gpu : region.host);
      if (!is_host_only_)
        cells[column::host] = make_time_cell(get_total(region, time_domain::host));
    }

    region_annotations annotations = annotate_region(node, is_host_only_, usage_);
    cells[column::symbols].text = std::move(annotations.symbols);
    result.notes = std::move(annotations.notes);
    return result;
  }

  void add_statistics(table_row& row, const std::optional<statistics>& times) {
    auto& cells = row.cells;
    if (!times) {
      std::fill(&cells[column::median], &cells[column::host], make_unknown_cell());
      return;
    }
    cells[column::median] = make_time_cell(times->median, times->upper_bound.median);
    cells[column::p95] = make_time_cell(times->p95, times->upper_bound.p95);
    cells[column::max] = make_time_cell(times->max, times->upper_bound.max);
    cells[column::first] = make_time_cell(times->first, times->upper_bound.first);
  }

  void add_outside_time(table_row& row, const analysis::profile_node& node) {
    const auto remainder = compute_time_outside_children(node);
    if (!remainder) return;
    table_row& added = row.children.emplace_back();
    added.name = {"(outside children)", text_style::faint};
    added.cells[column::device] = row.cells[column::device];
    added.cells[column::total] = make_time_cell(remainder->total);
    added.cells[column::share] = make_share_cell(remainder->share);
  }

  const profile* data_;
  const node_set* folded_;
  bool is_host_only_;
  operation_row_selector operations_;
  legend_usage usage_;
  /// Empty if every region that is not folded is listed.
  std::optional<node_set> selected_nodes_;
};

std::vector<table_row> make_heading_rows(const profile& data, bool with_operations) {
  const char* total = is_host_only_run(data) ? "host total" : "GPU total";
  table_row regions = make_heading_row("region", {"", "dev", "calls", total, "busy", "share",
                                                  "median", "p95", "max", "first", "host"});
  if (!with_operations) return {regions};
  table_row operations =
      make_heading_row("· operation", {"", "", "", "", "", "", "min", "mean", "max", "", ""});
  operations.details = {"grid, block; bytes", text_style::strong};
  if (std::ranges::all_of(data.regions, is_loose)) {
    std::fill(&regions.cells[column::median], &regions.cells[column::first], styled_text{});
  }
  return {regions, operations};
}

}  // namespace

table_contents build_table_contents(const profile& data, std::optional<std::size_t> max_row_count) {
  const analysis::profile_tree tree{data};
  const node_set folded = select_folded_ranges(data, tree);
  row_builder builder{data, folded};
  const std::size_t omitted_region_count =
      max_row_count ? builder.limit_rows(tree, *max_row_count) : 0;
  std::vector<table_row> rows = builder.build_rows(tree.get_roots());
  return {make_heading_rows(data, builder.has_operations()), std::move(rows),
          builder.get_legend_usage(), omitted_region_count, folded.size()};
}

}  // namespace gputime::output
