#include "output/annotations.hpp"

#include "output/rates.hpp"
#include "output/shares.hpp"
#include "output/untimed_causes.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gputime::output {
namespace {

std::string format_confidence_interval(const char* domain_name,
                                       const std::optional<estimate>& estimated_total) {
  return estimated_total ? fmt::format(", {} ±{}", domain_name,
                                       detail::format_duration(estimated_total->margin))
                         : "";
}

std::string format_rank_spread(const rank_spread& spread) {
  const auto format_total = [&](duration total) {
    return support::format_time(total, spread.upper_bound);
  };
  const std::string slowest = support::format_rank(spread.max.rank, std::nullopt, spread.max.host);
  if (spread.ranks == 1) return "only " + slowest;
  return fmt::format("{} ranks: min {} · mean {} · max {} ({}) · imbalance {}",
                     support::format_count(spread.ranks), format_total(spread.min.total),
                     format_total(spread.mean), format_total(spread.max.total), slowest,
                     support::format_percent(spread.imbalance()));
}

void add_symbol(region_annotations& annotations, const char* symbol, bool& is_in_legend) {
  annotations.symbols += symbol;
  is_in_legend = true;
}

/// Whether a share in the report differs noticeably from a ratio of totals, owing to `node`.
bool does_warm_up_affect_shares(const analysis::profile_node& node, bool is_host_only) {
  const time_domain domain = get_displayed_domain(*node.region, is_host_only);
  const bool has_share = node.parent != nullptr || !node.region->operations.empty();
  if (has_share && has_significant_warm_up(node, domain)) return true;
  return std::ranges::any_of(node.children, [&](const analysis::profile_node* child) {
    return has_significant_warm_up(node, get_displayed_domain(*child->region, is_host_only));
  });
}

void annotate_call_outcomes(region_annotations& annotations, const region& region,
                            bool is_host_only, legend_usage& usage) {
  if (region.failed > 0) {
    const std::string error =
        region.error.empty() ? "" : " with " + support::escape_text(region.error);
    annotations.notes.push_back(
        {fmt::format("! {} failed{}", support::format_count(region.failed), error),
         text_style::failure});
    usage.failed_calls = true;
  }
  const bool is_estimated = region.estimated_gpu || region.estimated_host;
  for (const auto& [cause, count] : region.untimed_by) {
    const bool is_before_context = cause == untimed_cause::no_context;
    if (count == 0 || (is_before_context && is_host_only)) continue;
    if (is_before_context && count == 1) {
      add_symbol(annotations, "*", usage.call_before_context);
    } else if (cause != untimed_cause::skipped || !is_estimated) {
      annotations.notes.push_back({fmt::format("! {} untimed: {}", support::format_count(count),
                                               describe_cause(cause).reason),
                                   text_style::warning});
      usage.untimed_causes.insert(cause);
    }
  }
  if (region.open_calls > 0) {
    annotations.notes.push_back({fmt::format("{} still open: {} of host time so far",
                                             support::format_count(region.open_calls),
                                             detail::format_duration(region.open_host))});
  }
  if (is_estimated) {
    annotations.notes.push_back(
        {fmt::format("~ from {} timed{}{} (95% interval)",
                     support::format_count(model::get_timed_call_count(region)),
                     format_confidence_interval("GPU", region.estimated_gpu),
                     format_confidence_interval("host", region.estimated_host)),
         text_style::faint});
  }
}

}  // namespace

std::string format_region_label(const analysis::profile_node& node) {
  const std::vector<std::string>& path = node.region->path;
  return node.parent != nullptr ? support::format_name(path.back()) : support::format_path(path);
}

region_annotations annotate_region(const analysis::profile_node& node, bool is_host_only,
                                   legend_usage& usage) {
  const region& region = *node.region;
  region_annotations annotations;
  if (region.overlaps) add_symbol(annotations, "†", usage.overlap);
  if (region.kind == region_kind::graph) add_symbol(annotations, "‡", usage.graph_replay);
  if (does_warm_up_affect_shares(node, is_host_only)) add_symbol(annotations, "°", usage.warm_up);
  if (region.gpu && region.gpu->upper_bound.total && !has_confirmed_gpu_work(node)) {
    add_symbol(annotations, "?", usage.unconfirmed_gpu_work);
  }
  if (const rank_spread* spread =
          find_rank_spread(region, get_displayed_domain(region, is_host_only))) {
    annotations.notes.push_back({format_rank_spread(*spread), text_style::faint});
    usage.upper_bound = usage.upper_bound || spread->upper_bound;
  }
  if (std::string rates = format_rates(node); !rates.empty()) {
    annotations.notes.push_back({std::move(rates)});
  }
  constexpr double min_concurrent_fraction = 0.03;  // The accuracy of a time.
  if (region.concurrent > min_concurrent_fraction * (region.gpu ? region.gpu->total : duration{})) {
    annotations.notes.push_back(
        {fmt::format("not counted: {} that other threads launched meanwhile",
                     detail::format_duration(region.concurrent))});
  }
  annotate_call_outcomes(annotations, region, is_host_only, usage);
  return annotations;
}

}  // namespace gputime::output
