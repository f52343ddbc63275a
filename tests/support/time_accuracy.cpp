#include <support/time_accuracy.hpp>

#include <support/profile_queries.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

namespace test {
namespace {

using namespace std::chrono_literals;

/// @return `statistics.at_least` per call. It is a total, so one slow call, such as the first,
///   would raise it: the time by which the calls together exceed `typical_time` each is excluded.
gputime::duration compute_lower_bound_per_call(const gputime::statistics& statistics,
                                               std::uint64_t call_count,
                                               gputime::duration typical_time) {
  const auto count = static_cast<double>(call_count);
  const gputime::duration outlier_time =
      std::max(statistics.total - count * typical_time, gputime::duration::zero());
  return (statistics.at_least - outlier_time) / count;
}

}  // namespace

time_expectation make_real_gpu_expectation(gputime::duration spin_duration,
                                           gputime::duration extra_tolerance) {
  const gputime::duration max_true_time = spin_duration + 1us;
  return {.min_true_time = spin_duration + 500ns,
          .max_true_time = max_true_time,
          .tolerance = std::max<gputime::duration>(1us, 0.03 * max_true_time) + extra_tolerance,
          .is_host_noisy = true};
}

time_expectation make_simulator_expectation(gputime::duration spin_duration) {
  const gputime::duration true_time = spin_duration + kernel_overhead;
  return {.min_true_time = true_time,
          .max_true_time = true_time,
          .tolerance = 300ns + 0.01 * true_time,
          .is_host_noisy = false};
}

std::optional<std::string> find_time_mismatch(const gputime::statistics& statistics,
                                              std::uint64_t call_count,
                                              const time_expectation& expected) {
  // The statistics exclude the first call, and the median of two values is their mean.
  const bool use_minimum = expected.is_host_noisy && call_count <= 3;
  const gputime::duration measured = use_minimum ? statistics.min : statistics.median;
  const bool is_upper_bound =
      use_minimum ? statistics.upper_bound.min : statistics.upper_bound.median;
  const std::string statistic_name = fmt::format("the {}{}", use_minimum ? "minimum" : "median",
                                                 is_upper_bound ? " (an upper bound)" : "");

  const auto format_mismatch = [&](std::string_view name, gputime::duration value,
                                   std::string_view problem) {
    return fmt::format(
        "{} is too {}: measured {:.3f} us, expected {:.3f} to {:.3f} us, tolerance {:.3f} us", name,
        problem, to_microseconds(value), to_microseconds(expected.min_true_time),
        to_microseconds(expected.max_true_time), to_microseconds(expected.tolerance));
  };

  // The tolerance can approach a short kernel's duration, but half of that is never accepted.
  const gputime::duration lower_limit =
      std::max(expected.min_true_time - expected.tolerance, expected.max_true_time / 2);
  const gputime::duration upper_limit = expected.max_true_time + expected.tolerance;
  if (!(measured > lower_limit)) return format_mismatch(statistic_name, measured, "short");
  if (measured < upper_limit) return std::nullopt;
  if (!is_upper_bound || !expected.is_host_noisy) {
    return format_mismatch(statistic_name, measured, "long");
  }
  const gputime::duration lower_bound =
      compute_lower_bound_per_call(statistics, call_count, measured);
  if (lower_bound < upper_limit) return std::nullopt;
  return format_mismatch("at_least per call", lower_bound, "long");
}

}  // namespace test
