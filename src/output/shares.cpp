#include "output/shares.hpp"

#include "analysis/warm_up.hpp"
#include "model/backend_queries.hpp"
#include "support/numbers.hpp"

#include <algorithm>

namespace gputime::output {
namespace {

/// A fraction of a total time, or of a region's calls, that is too small to affect a conclusion.
constexpr double negligible_fraction = 0.01;

/// @return The number of calls that the region's total neither measures nor estimates.
std::uint64_t count_missing_calls(const region& region, time_domain domain) {
  if (domain == time_domain::host) return 0;
  const std::uint64_t extrapolated_count =
      region.estimated_gpu ? model::get_untimed_call_count(region, untimed_cause::skipped) : 0;
  return region.failed + region.untimed - extrapolated_count;
}

bool is_fully_timed(const region& region) {
  return region.gpu && region.failed == 0 && region.untimed == 0;
}

duration get_call_uncertainty(const device_profile* device) {
  return device != nullptr && device->correction ? device->correction->uncertainty : duration{};
}

/// Divides `part` by `parent_total`, after subtracting the warm-up of each.
std::optional<qualified_value<double>> compute_steady_share(
    qualified_value<duration> part, duration part_warm_up, duration parent_total,
    const analysis::warm_up_time& parent_warm_up) {
  const duration base = parent_total - parent_warm_up.excluded_from_base;
  if (base <= duration::zero() || (part_warm_up > duration::zero() && part_warm_up >= part.value))
    return std::nullopt;
  const bool is_exact =
      part.qualifier == value_qualifier::measured && !parent_warm_up.is_approximate;
  return {{(part.value - part_warm_up) / base,
           is_exact ? value_qualifier::measured : value_qualifier::approximate}};
}

remainder_time make_remainder(qualified_value<duration> total, duration parent_total,
                              const analysis::profile_node& parent) {
  const duration warm_up = std::min(parent.gpu_warm_up.outside_parts, total.value);
  return {total, warm_up, compute_steady_share(total, warm_up, parent_total, parent.gpu_warm_up)};
}

/// Subtracts from `idle_time` that of the outermost GPU regions in `parent` that are on `device`.
/// @return Whether the idle times of all of them are known.
bool subtract_nested_idle_time(qualified_value<duration>& idle_time,
                               const analysis::profile_node& parent, std::optional<int> device) {
  return std::ranges::all_of(parent.children, [&](const analysis::profile_node* child) {
    const region& region = *child->region;
    if (region.kind == region_kind::host)
      return subtract_nested_idle_time(idle_time, *child, device);
    if (region.device != device) return true;
    const std::optional<duration> busy_time = model::get_busy_time(region);
    if (!busy_time || !is_fully_timed(region)) return false;
    // Its parent may have been busy while an overlapping child was idle.
    if (region.overlaps) idle_time.qualifier = value_qualifier::approximate;
    idle_time.value -= region.gpu->total - *busy_time;
    return true;
  });
}

}  // namespace

std::optional<qualified_value<duration>> get_total(const region& region, time_domain domain) {
  const auto& estimated = domain == time_domain::gpu ? region.estimated_gpu : region.estimated_host;
  const auto& times = domain == time_domain::gpu ? region.gpu : region.host;
  if (estimated) return {{estimated->total, value_qualifier::approximate}};
  if (!times) return std::nullopt;
  return {{times->total,
           times->upper_bound.total ? value_qualifier::upper_bound : value_qualifier::measured}};
}

const rank_spread* find_rank_spread(const region& region, time_domain domain) {
  if (!region.ranks) return nullptr;
  const auto& spread = domain == time_domain::gpu ? region.ranks->gpu : region.ranks->host;
  return spread ? &*spread : nullptr;
}

bool has_significant_warm_up(const analysis::profile_node& node, time_domain domain) {
  const auto total = get_total(*node.region, domain);
  return total && get_warm_up(node, domain).total > negligible_fraction * total->value;
}

std::optional<qualified_value<double>> compute_share_of_parent(const analysis::profile_node& child,
                                                               time_domain domain) {
  const region& region = *child.region;
  if (child.parent == nullptr || child.is_parent_ambiguous) return std::nullopt;
  const gputime::region& parent = *child.parent;
  // A graph is replayed after the region that captured it has ended.
  if (region.kind == region_kind::graph && parent.kind != region_kind::graph) return std::nullopt;
  if (domain == time_domain::gpu && region.device != parent.device) return std::nullopt;

  const auto child_total = get_total(region, domain);
  const auto parent_total = get_total(parent, domain);
  const auto missing_count = static_cast<double>(count_missing_calls(parent, domain));
  if (!child_total || !parent_total ||
      missing_count > negligible_fraction * static_cast<double>(parent.calls)) {
    return std::nullopt;
  }
  const bool is_exact = child_total->qualifier == value_qualifier::measured &&
                        parent_total->qualifier == value_qualifier::measured && missing_count == 0;
  return compute_steady_share(
      {child_total->value, is_exact ? value_qualifier::measured : value_qualifier::approximate},
      get_warm_up(child, domain).total, parent_total->value,
      get_warm_up(*child.parent_node, domain));
}

std::optional<qualified_value<double>> compute_share_of_region(const operation& gpu_operation,
                                                               const analysis::profile_node& node) {
  if (!node.region->gpu) return std::nullopt;
  return compute_steady_share({gpu_operation.total, value_qualifier::measured},
                              analysis::compute_operation_warm_up(gpu_operation, node),
                              node.region->gpu->total, node.gpu_warm_up);
}

std::string format_share(const qualified_value<double>& share) {
  return get_qualifier_symbol(share.qualifier) + support::format_percent(share.value);
}

std::optional<remainder_time> compute_time_outside_children(const analysis::profile_node& parent) {
  const region& region = *parent.region;
  auto remainder = get_total(region, time_domain::gpu);
  if (!remainder || model::is_timed_by_cupti(region) || !is_fully_timed(region) ||
      parent.has_indirect_gpu_work)
    return std::nullopt;

  const duration parent_total = remainder->value;
  std::uint64_t child_call_count = 0;
  for (const analysis::profile_node* child : parent.children) {
    if (child->region->kind != region_kind::gpu || child->region->overlaps) continue;
    const auto child_total = get_total(*child->region, time_domain::gpu);
    if (!child_total || !is_fully_timed(*child->region)) return std::nullopt;
    remainder->value -= child_total->value;
    if (child_total->qualifier != value_qualifier::measured)
      remainder->qualifier = value_qualifier::approximate;
    child_call_count += child->region->calls;
  }

  const duration noise =
      get_call_uncertainty(parent.device) * static_cast<double>(region.calls + child_call_count);
  if (child_call_count == 0 ||
      remainder->value <=
          std::max(noise,
                   negligible_fraction * (parent_total - parent.gpu_warm_up.excluded_from_base)))
    return std::nullopt;
  return make_remainder(*remainder, parent_total, parent);
}

std::optional<remainder_time> compute_idle_time(const analysis::profile_node& parent) {
  const region& region = *parent.region;
  const std::optional<duration> busy_time = model::get_busy_time(region);
  if (!busy_time || !is_fully_timed(region) || region.kind == region_kind::loose)
    return std::nullopt;
  qualified_value<duration> idle_time{region.gpu->total - *busy_time, value_qualifier::measured};
  if (!subtract_nested_idle_time(idle_time, parent, region.device)) return std::nullopt;
  const duration steady_total = region.gpu->total - parent.gpu_warm_up.excluded_from_base;
  if (idle_time.value <= negligible_fraction * steady_total) return std::nullopt;
  return make_remainder(idle_time, region.gpu->total, parent);
}

}  // namespace gputime::output
