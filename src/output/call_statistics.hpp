#pragma once

#include "output/qualified_value.hpp"

#include <gputime/profile.hpp>

#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace gputime::output {

using named_statistic = std::pair<std::string_view, std::optional<qualified_value<duration>>>;

/// @return The per-call statistics of `times`, in the order in which the outputs list them. Each
/// value is empty if it is unknown.
inline std::array<named_statistic, 6> list_call_statistics(const std::optional<statistics>& times) {
  static const statistics empty_statistics;
  const statistics& source = times ? *times : empty_statistics;
  const auto qualify = [&](std::optional<duration> value,
                           bool is_upper_bound) -> named_statistic::second_type {
    if (!times || !value) return std::nullopt;
    return {{*value, is_upper_bound ? value_qualifier::upper_bound : value_qualifier::measured}};
  };
  return {{{"first", qualify(source.first, source.upper_bound.first)},
           {"median", qualify(source.median, source.upper_bound.median)},
           {"mean", qualify(source.mean, source.upper_bound.mean)},
           {"min", qualify(source.min, source.upper_bound.min)},
           {"p95", qualify(source.p95, source.upper_bound.p95)},
           {"max", qualify(source.max, source.upper_bound.max)}}};
}

}  // namespace gputime::output
