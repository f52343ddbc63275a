#include <harness/suite.hpp>
#include <real/region_truth.hpp>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

bool has_nested_regions(const program_run& run, const std::string& path) {
  const auto next = run.references.lower_bound(path + '/');
  return next != run.references.end() && next->first.starts_with(path + '/');
}

double get_operations_per_call(const metric_map& reference) {
  return reference.at("operations") / reference.at("calls");
}

}  // namespace

region_truth find_truth(const std::string& path, const run_pair& timed, const run_pair& untimed) {
  const metric_map& reference = untimed.traced.references.at(path);
  require(reference.at("operations") > 0, "the trace has no operation in " + path);
  const bool is_parent = has_nested_regions(untimed.traced, path);

  if (reference.contains("probe_offset")) {
    const auto get_span = [&](const program_run& run) {
      return run.references.at(path).at("probed") + reference.at("probe_offset");
    };
    return {"globaltimer", &timed.untraced, get_span(timed.untraced),
            get_span(is_parent ? untimed.untraced : timed.untraced)};
  }

  constexpr double min_repeat_count = 10;
  const double untimed_span = reference.at("traced");
  if (reference.at("calls") >= min_repeat_count && get_operations_per_call(reference) == 1 &&
      reference.at("pageable_copies") == 0) {
    return {"other process", &timed.untraced, untimed_span, untimed_span};
  }

  // gputime shares CUPTI with the client, so detaching its callbacks could end the trace.
  const metric_map& timed_reference = timed.traced.references.at(path);
  if (get_operations_per_call(timed_reference) < 0.95 * get_operations_per_call(reference))
    return {"other process; trace lost", &timed.untraced, untimed_span, untimed_span};
  const double timed_span = timed_reference.at("traced");
  return {"same process", &timed.traced, timed_span, is_parent ? untimed_span : timed_span};
}

bool is_within_tolerance(double time, double truth) {
  return std::abs(time - truth) <= std::max(600.0, 0.03 * truth);
}

reading_verdict classify_reading(const std::optional<gputime::statistics>& reading,
                                 const region_truth& truth) {
  if (!reading) return reading_verdict::untimed;
  const double time = reading->median.count();
  const double nearest_truth = std::clamp(time, std::min(truth.with_regions, truth.without_regions),
                                          std::max(truth.with_regions, truth.without_regions));
  const bool is_close = is_within_tolerance(time, nearest_truth);
  if (!reading->upper_bound.median)
    return is_close ? reading_verdict::exact : reading_verdict::wrong;
  return is_close || time > nearest_truth ? reading_verdict::true_bound
                                          : reading_verdict::false_bound;
}

}  // namespace bench
