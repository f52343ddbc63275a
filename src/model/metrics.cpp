#include "model/metrics.hpp"

#include <optional>
#include <type_traits>

namespace gputime::model {
namespace {

consteval bool are_units_consistent() {
  bool is_consistent = true;
  for_each_metric([&]<class T, class Aggregation>(const metric<T, Aggregation>& descriptor) {
    const bool is_duration =
        std::is_same_v<T, duration> || std::is_same_v<T, std::optional<duration>>;
    const bool is_in_ns = descriptor.unit == metric_unit::ns;
    is_consistent =
        is_consistent && is_duration == is_in_ns && descriptor.key.ends_with("_ns") == is_in_ns;
  });
  return is_consistent;
}

static_assert(are_units_consistent(),
              "a metric must have the unit ns and a key ending in _ns if and only if its member is "
              "a duration");

}  // namespace

void merge_metrics(region_metrics& into, const region_metrics& more) {
  for_each_metric([&](const auto& descriptor) {
    descriptor.aggregate(into.*descriptor.member, more.*descriptor.member);
  });
  // Only CUPTI measures busy time, so it would cover only a part of the GPU total.
  if (into.backend == backend_kind::mixed) into.busy.reset();
}

}  // namespace gputime::model
