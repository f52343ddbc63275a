// The descriptor table of `region_metrics`. The merges over threads and ranks, the JSON reader and
// writer and the CSV writer iterate over it, so a new metric needs only a member of
// `region_metrics` and a line in `metric_table`.
#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <string_view>
#include <tuple>

#include "model/aggregation.hpp"

namespace gputime::model {

enum class metric_unit : std::uint8_t {
  none,   ///< A flag, a name or an enumerator.
  count,  ///< A number of calls or launches.
  ns,     ///< Nanoseconds: the member is a `duration`, and the key ends in `_ns`.
};

/// Whether a region's value includes the values of the regions nested in it.
enum class metric_scope : std::uint8_t { exclusive, inclusive };

/// When a metric's key appears in a saved profile.
enum class json_presence : std::uint8_t {
  required,  ///< Always written; the reader rejects a file without it.
  always,    ///< Always written; optional for the reader.
  sparse,    ///< Written unless the value is zero, false or empty.
};

/// Where a metric's column appears in CSV output. Within a group, columns are in table order.
enum class csv_group : std::uint8_t {
  no_column,
  outcome,      ///< The kind, call counts and error, before the `share` column.
  measurement,  ///< After the `share` column.
};

/// Describes one member of `region_metrics`.
template <class T, class Aggregation>
struct metric {
  using value_type = T;

  std::string_view key;  ///< The JSON key, and the name of the CSV column.
  T region_metrics::* member;
  metric_unit unit;
  Aggregation aggregate;  ///< One of the function objects in `model::aggregation`.
  metric_scope scope;
  json_presence presence;
  csv_group csv;
};

/// One descriptor for each member of `region_metrics`, in the order in which they are written.
inline constexpr auto metric_table = [] {
  using namespace aggregation;
  using enum metric_unit;
  using enum metric_scope;
  using enum json_presence;
  using enum csv_group;
  using m = region_metrics;
  // clang-format off
  return std::tuple{
      metric{"kind",                      &m::kind,                      none,  kind_precedence{}, exclusive, always,   outcome},
      metric{"calls",                     &m::calls,                     count, sum{},             exclusive, required, outcome},
      metric{"failed",                    &m::failed,                    count, sum{},             exclusive, always,   outcome},
      metric{"untimed",                   &m::untimed,                   count, sum{},             exclusive, always,   outcome},
      metric{"bounded",                   &m::bounded,                   count, sum{},             exclusive, always,   outcome},
      metric{"backend",                   &m::backend,                   none,  same_or_mixed{},   exclusive, sparse,   no_column},
      metric{"untimed_by",                &m::untimed_by,                count, sum{},             exclusive, sparse,   no_column},
      metric{"error",                     &m::error,                     none,  first_non_empty{}, inclusive, sparse,   outcome},
      metric{"open_calls",                &m::open_calls,                count, sum{},             exclusive, sparse,   no_column},
      metric{"open_host_ns",              &m::open_host,                 ns,    sum{},             inclusive, sparse,   no_column},
      metric{"pending_error",             &m::pending_error,             none,  first_non_empty{}, exclusive, sparse,   no_column},
      metric{"calls_under_pending_error", &m::calls_under_pending_error, count, sum{},             exclusive, sparse,   no_column},
      metric{"busy_ns",                   &m::busy,                      ns,    sum{},             inclusive, sparse,   measurement},
      metric{"loading_ns",                &m::loading,                   ns,    sum{},             exclusive, sparse,   no_column},
      metric{"concurrent_ns",             &m::concurrent,                ns,    sum{},             inclusive, sparse,   no_column},
      metric{"overlaps",                  &m::overlaps,                  none,  any{},             exclusive, sparse,   no_column},
      metric{"near_fault",                &m::near_fault,                none,  any{},             exclusive, sparse,   no_column},
      metric{"legacy_stream",             &m::legacy_stream,             none,  any{},             exclusive, sparse,   no_column},
      metric{"blocking_stream",           &m::blocking_stream,           none,  any{},             exclusive, sparse,   no_column},
      metric{"debug_build",               &m::debug_build,               none,  any{},             exclusive, sparse,   no_column},
      metric{"built_for",                 &m::built_for,                 none,  max{},             exclusive, sparse,   no_column},
      metric{"cuda_started",              &m::cuda_started,              none,  max{},             inclusive, sparse,   no_column},
      metric{"anchored",                  &m::anchored,                  count, sum{},             exclusive, sparse,   no_column},
      metric{"first_submission_ns",       &m::first_submission,          ns,    max{},             inclusive, sparse,   no_column},
      metric{"max_host_work_ns",          &m::max_host_work,             ns,    max{},             inclusive, sparse,   no_column},
      metric{"dry",                       &m::dry,                       count, sum{},             exclusive, sparse,   no_column},
      metric{"starved",                   &m::starved,                   count, sum{},             exclusive, sparse,   no_column},
      metric{"began_ns",                  &m::began,                     ns,    min{},             exclusive, sparse,   no_column},
      metric{"ended_ns",                  &m::ended,                     ns,    max{},             exclusive, sparse,   no_column},
      metric{"overhead_ns",               &m::overhead,                  ns,    sum{},             exclusive, sparse,   no_column},
  };
  // clang-format on
}();

/// Calls `visit(descriptor)` for each entry of `metric_table`, in order.
///
///     for_each_metric([&](const auto& metric) { print(metric.key, region.*metric.member); });
///
/// @param visit A callable that accepts any `metric<T, Aggregation>`.
template <class Visitor>
constexpr void for_each_metric(Visitor&& visit) {
  std::apply([&](const auto&... descriptors) { (visit(descriptors), ...); }, metric_table);
}

/// Tests whether a metric can be summed over nested regions without counting anything twice.
///
/// @param key The metric's key in `metric_table`.
/// @return Whether the table has `key`, with the scope `exclusive`.
consteval bool is_exclusive_metric(std::string_view key) {
  bool is_exclusive = false;
  for_each_metric([&](const auto& descriptor) {
    if (descriptor.key == key) is_exclusive = descriptor.scope == metric_scope::exclusive;
  });
  return is_exclusive;
}

/// Merges the metrics of further calls of a region, from another thread or rank, by applying each
/// metric's aggregation.
///
/// A default-constructed `region_metrics` is not an identity: its `kind` is `gpu`, and its `began`
/// of zero takes part in the minimum.
///
/// @param into The metrics so far, which receive the result. Its error names take precedence.
/// @param more The metrics to merge in.
void merge_metrics(region_metrics& into, const region_metrics& more);

}  // namespace gputime::model
