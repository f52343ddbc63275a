#pragma once

#include "analysis/profile_tree.hpp"
#include "output/qualified_value.hpp"

#include <gputime/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace gputime::output {

enum class time_domain : std::uint8_t { gpu, host };

/// @param is_host_only The result of `is_host_only_run` for the profile.
/// @return Whether a report shows the region's GPU times or its host times.
inline time_domain get_displayed_domain(const region& region, bool is_host_only) {
  return is_host_only || region.kind == region_kind::host ? time_domain::host : time_domain::gpu;
}

/// @return The region's estimated total in `domain` if it has one, otherwise its measured total.
std::optional<qualified_value<duration>> get_total(const region& region, time_domain domain);

/// @return How the region's total in `domain` varies across ranks; null unless it is merged and
/// timed.
const rank_spread* find_rank_spread(const region& region, time_domain domain);

/// @return The warm-up in the time of `node` in `domain`.
inline const analysis::warm_up_time& get_warm_up(const analysis::profile_node& node,
                                                 time_domain domain) {
  return domain == time_domain::gpu ? node.gpu_warm_up : node.host_warm_up;
}

/// @return Whether warm-up is more than a negligible part of the total of `node` in `domain`.
bool has_significant_warm_up(const analysis::profile_node& node, time_domain domain);

/// @return `child`'s total divided by its parent's, both without warm-up. Empty if the two are not
/// comparable, or if all of `child` is warm-up.
std::optional<qualified_value<double>> compute_share_of_parent(const analysis::profile_node& child,
                                                               time_domain domain);

/// @return The operation's total divided by the GPU total of the region that launched it, both
/// without warm-up. Empty if the region has no GPU time, or if all of the operation is warm-up.
std::optional<qualified_value<double>> compute_share_of_region(const operation& gpu_operation,
                                                               const analysis::profile_node& node);

/// @return `share` as a percentage, after the symbol of its qualifier.
std::string format_share(const qualified_value<double>& share);

/// A part of a region's GPU time that is in none of its children or operations.
struct remainder_time {
  qualified_value<duration> total;
  duration warm_up{};  ///< The part of `total` that `share` leaves out.
  std::optional<qualified_value<double>> share;
};

/// @return `parent`'s GPU total minus those of its children, except children that may overlap it.
/// Empty if that is unknown or negligible, and for a region timed by CUPTI, whose operations give a
/// more detailed breakdown.
std::optional<remainder_time> compute_time_outside_children(const analysis::profile_node& parent);

/// @return The part of `parent`'s GPU total, outside its children, in which none of its operations
/// was running. Empty if that is negligible, or if CUPTI did not time the region.
std::optional<remainder_time> compute_idle_time(const analysis::profile_node& parent);

}  // namespace gputime::output
