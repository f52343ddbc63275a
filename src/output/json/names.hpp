// The strings that represent enumerators and flags in a saved profile.
#pragma once

#include "output/untimed_causes.hpp"

#include <gputime/profile.hpp>

#include <array>
#include <string_view>
#include <utility>

namespace gputime::output::json {

inline constexpr int format_version = 1;

template <class... Names>
constexpr auto make_name_array(Names... names) {
  return std::array{std::string_view{names}...};
}

// Each list is in the order of its enumerators.
constexpr auto get_enumerator_names(region_kind /*tag*/) {
  return make_name_array("gpu", "host", "graph", "loose");
}
constexpr auto get_enumerator_names(cuda_startup /*tag*/) {
  return make_name_array("nothing", "context", "driver");
}
constexpr auto get_enumerator_names(operation_kind /*tag*/) {
  return make_name_array("kernel", "copy", "memset");
}

constexpr auto get_enumerator_names(backend_kind /*tag*/) {
  return make_name_array("none", "cuda_event", "cupti_activity", "graph_timestamp", "mixed");
}

constexpr auto get_enumerator_names(limit /*tag*/) {
  return make_name_array("regions", "depth", "name_length", "backlog", "graph_regions",
                         "operations");
}

constexpr auto get_enumerator_names(untimed_cause /*tag*/) {
  std::array<std::string_view, static_cast<std::size_t>(untimed_cause::unknown) + 1> keys{};
  for (std::size_t i = 0; i < keys.size(); ++i)
    keys[i] = describe_cause(static_cast<untimed_cause>(i)).key;
  return keys;
}

template <class Enum>
constexpr std::string_view get_enumerator_name(Enum value) {
  return get_enumerator_names(value).at(static_cast<std::size_t>(value));
}

/// The key of a statistic, and its flag in `statistics::upper_bound`.
using upper_bound_flag = std::pair<std::string_view, bool statistics::flags::*>;

inline constexpr std::array upper_bound_flags{
    upper_bound_flag{"total_ns", &statistics::flags::total},
    upper_bound_flag{"first_ns", &statistics::flags::first},
    upper_bound_flag{"median_ns", &statistics::flags::median},
    upper_bound_flag{"mean_ns", &statistics::flags::mean},
    upper_bound_flag{"min_ns", &statistics::flags::min},
    upper_bound_flag{"p95_ns", &statistics::flags::p95},
    upper_bound_flag{"max_ns", &statistics::flags::max}};

}  // namespace gputime::output::json
