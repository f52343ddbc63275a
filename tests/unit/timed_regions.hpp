#pragma once

#include "core/duration_accumulator.hpp"
#include "profile_builders.hpp"

#include <string>
#include <utility>
#include <vector>

namespace unit_test {

/// Builds a region whose GPU statistics are computed by the recorder's own accumulator.
///
/// @param path The region's path.
/// @param times_ns The GPU time of each call.
/// @param confirmed_fraction The fraction of each time that is known to be GPU work. Below 1, every
///     time is an upper bound.
inline gputime::region make_timed_region(std::vector<std::string> path,
                                         const std::vector<double>& times_ns,
                                         double confirmed_fraction = 1) {
  gputime::core::duration_accumulator accumulator;
  gputime::core::invocation_metadata metadata;
  for (const double time_ns : times_ns) {
    metadata.is_first = ++metadata.number == 1;
    gputime::detail::time_sample sample;
    sample.value = duration{time_ns};
    sample.lower_bound = confirmed_fraction * sample.value;
    sample.is_upper_bound = confirmed_fraction < 1;
    accumulator.add(sample, metadata);
  }
  gputime::region result = make_region(std::move(path), 0, times_ns.size());
  result.gpu = accumulator.summarize();
  result.bounded = accumulator.get_bounded_count();
  return result;
}

}  // namespace unit_test
