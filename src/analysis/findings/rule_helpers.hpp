// Queries and message formatting that several rules use.
#pragma once

#include <gputime/detail/format_duration.hpp>
#include <gputime/profile.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

#include "analysis/profile_tree.hpp"
#include "model/region_queries.hpp"
#include "support/numbers.hpp"

namespace gputime::analysis {

using namespace std::chrono_literals;
using detail::format_duration;
using model::get_timed_call_count;
using support::format_count;
using support::format_percent;
using support::format_time;

/// Lists the paths of regions. Names are not escaped, as each output format has its own escaping.
///
/// @param regions The regions to list.
/// @param max_listed_count The number of paths after which the rest are only counted.
/// @return Text such as "solve/step, copy, 4 more".
inline std::string format_region_paths(const std::vector<const region*>& regions,
                                       std::size_t max_listed_count) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < std::min(max_listed_count, regions.size()); ++i) {
    items.push_back(fmt::to_string(fmt::join(regions[i]->path, "/")));
  }
  if (regions.size() > max_listed_count) {
    items.push_back(format_count(regions.size() - max_listed_count) + " more");
  }
  return fmt::to_string(fmt::join(items, ", "));
}

/// @return A name for `device` such as "device 1".
inline std::string format_device(const device_profile& device) {
  return fmt::format("device {}", device.ordinal);
}

/// @param device A device, or null.
/// @return Its SM architecture, such as 90 for compute capability 9.0, or 0 if that is unknown.
inline int get_architecture(const device_profile* device) {
  std::string digits = device != nullptr ? device->compute_capability : "";
  std::erase(digits, '.');
  return static_cast<int>(std::strtol(digits.c_str(), nullptr, 10));
}

/// @return The regions of `data` for which `predicate(region)` is true.
template <class Predicate>
std::vector<const region*> filter_regions(const profile& data, Predicate predicate) {
  std::vector<const region*> matches;
  for (const region& region : data.regions) {
    if (predicate(region)) matches.push_back(&region);
  }
  return matches;
}

/// @return Whether `predicate(region)` is true for the region of a direct child of `parent`.
template <class Predicate>
bool has_matching_child(const profile_node& parent, Predicate predicate) {
  return std::ranges::any_of(parent.children,
                             [&](const profile_node* child) { return predicate(*child->region); });
}

}  // namespace gputime::analysis
