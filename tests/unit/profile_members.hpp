// Visits every member of a profile, with compile-time checks that none is omitted. When a struct
// gains a member, this header stops compiling: add the member here, and give it a key in
// output/json/fields.hpp. A member of `region_metrics` needs only its line in
// `model::metric_table`.
#pragma once

#include "model/metrics.hpp"

#include <gputime/profile.hpp>

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace profile_members {

template <class Visitor, class... Members>
void visit_all(Visitor& visit, Members&... members) {
  (visit(members), ...);
}

#define MEMBERS(type, ...)                                      \
  template <class Visitor>                                      \
  void for_each_member(gputime::type& object, Visitor& visit) { \
    auto& [__VA_ARGS__] = object;                               \
    visit_all(visit, __VA_ARGS__);                              \
  }

MEMBERS(slow_call, a, b, c, d, e, f, g, h, i, j)
MEMBERS(declared_work, a, b, c, d)
MEMBERS(bucket, a, b)
MEMBERS(statistics::flags, a, b, c, d, e, f, g)
MEMBERS(statistics, a, b, c, d, e, f, g, h, i, j, k, l, m)
MEMBERS(estimate, a, b)
MEMBERS(launch_shape, a, b)
MEMBERS(operation, a, b, c, d, e, f, g, h, i)
MEMBERS(rank_time, a, b, c)
MEMBERS(rank_spread, a, b, c, d, e)
MEMBERS(region_ranks, a, b, c)
MEMBERS(calibration, a, b, c, d, e, f, g, h, i)
MEMBERS(timestamp_cost, a, b)
MEMBERS(graph_calibration, a, b, c)
MEMBERS(device_health, a, b, c, d, e, f)
MEMBERS(device_profile, a, b, c, d, e, f, g, h, i, j, k, l)
MEMBERS(finding, a, b, c)
MEMBERS(rank_finding, a, b, c, d, e, f)
MEMBERS(rank_range, a, b)
MEMBERS(merged_ranks, a, b, c, d, e, f, g)
MEMBERS(run_environment, a, b, c, d, e, f, g)
MEMBERS(budget_use, a, b, c)
MEMBERS(start_up_cost, a, b, c)
MEMBERS(track, a, b)
MEMBERS(trace_event, a, b, c, d, e, f, g)
MEMBERS(trace, a, b, c, d)
MEMBERS(profile, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)

#undef MEMBERS

/// Converts to any type. It is used only in unevaluated operands.
struct any_initializer {
  template <class T>
  operator T() const;
};

/// Counts the bases and direct members of an aggregate, as the most initializers that it accepts.
template <class Aggregate, class... Initializers>
consteval std::size_t count_elements() {
  if constexpr (requires { Aggregate{Initializers{}..., any_initializer{}}; }) {
    return count_elements<Aggregate, Initializers..., any_initializer>();
  } else {
    return sizeof...(Initializers);
  }
}

template <class Visitor>
void for_each_member(gputime::region_metrics& metrics, Visitor& visit) {
  static_assert(count_elements<gputime::region_metrics>() ==
                    std::tuple_size_v<decltype(gputime::model::metric_table)>,
                "every member of region_metrics needs a line in model::metric_table");
  gputime::model::for_each_metric([&](const auto& metric) { visit(metrics.*metric.member); });
}

/// A structured binding cannot decompose a class that has members in both itself and its base.
template <class Visitor>
void for_each_member(gputime::region& region, Visitor& visit) {
  static_assert(count_elements<gputime::region>() == 1 + 9, "visit the new member of region below");
  for_each_member(static_cast<gputime::region_metrics&>(region), visit);
  visit_all(visit, region.path, region.device, region.gpu, region.host, region.estimated_gpu,
            region.estimated_host, region.operations, region.slowest_tag, region.ranks);
}

/// A visitor that appends every value to `text` at full precision, one per line.
struct member_printer {
  template <class T>
  void operator()(T& value) {
    if constexpr (std::is_enum_v<T>) {
      text += fmt::format("{}\n", static_cast<int>(value));
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      text += fmt::format("{}\n", value);
    } else {
      for_each_member(value, *this);
    }
  }

  void operator()(gputime::duration& time) { text += fmt::format("{} ns\n", time.count()); }
  void operator()(std::array<std::uint32_t, 3>& size) {
    visit_all(*this, size[0], size[1], size[2]);
  }

  template <class T>
  void operator()(std::optional<T>& value) {
    text += value ? "some " : "none\n";
    if (value) (*this)(*value);
  }

  template <class T>
  void operator()(std::vector<T>& list) {
    text += fmt::format("{} items\n", list.size());
    for (T& item : list) (*this)(item);
  }

  template <class Key>
  void operator()(std::map<Key, std::uint64_t>& counts) {
    for (const auto& [key, count] : counts)
      text += fmt::format("{}: {}\n", static_cast<int>(key), count);
  }

  std::string text;
};

/// @param data A profile, or any struct that is part of one.
/// @return Text that is equal for two values if and only if all their members are equal.
template <class T>
std::string dump_members(T data) {
  member_printer printer;
  printer(data);
  return printer.text;
}

}  // namespace profile_members
