// Decides whether a region's GPU statistics agree with a duration that is known by construction.
#pragma once

#include <gputime/profile.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace test {

/// The simulated duration of a spin kernel minus the time that it spins for, as measured on an
/// H100.
inline constexpr std::chrono::nanoseconds kernel_overhead{960};

/// The true duration of one call, and the measurement error that is accepted.
struct time_expectation {
  gputime::duration min_true_time{};
  gputime::duration max_true_time{};
  gputime::duration tolerance{};
  /// If true, outliers are tolerated and a statistic that is flagged as an upper bound may exceed
  /// `max_true_time + tolerance`. If false, the median must be within tolerance, flagged or not.
  bool is_host_noisy = false;
};

/// The accuracy in docs/benchmarks.md: an error under 1 µs or 3%, whichever is larger. Depending on
/// the GPU, a spin kernel lasts 0.5 to 1 µs longer than it spins.
/// @param spin_duration The time that one call spins for.
/// @param extra_tolerance Added to the tolerance, for conditions that the benchmarks do not cover.
time_expectation make_real_gpu_expectation(gputime::duration spin_duration,
                                           gputime::duration extra_tolerance = {});

/// An error under 0.3 µs plus 1% of `spin_duration + kernel_overhead`.
time_expectation make_simulator_expectation(gputime::duration spin_duration);

/// Compares the median with `expected`. On a noisy host with at most three calls it compares the
/// minimum, because one outlier would move the median.
///
/// - A statistic that is not flagged as an upper bound must be within tolerance of the true time.
/// - A flagged one must be at least the true time, and `at_least` per call at most the true time,
///   both within tolerance.
///
/// @param call_count The number of timed calls that `statistics` covers.
/// @return A message with the measured value, the expected value and the tolerance, or empty if the
///   statistics agree with `expected`.
std::optional<std::string> find_time_mismatch(const gputime::statistics& statistics,
                                              std::uint64_t call_count,
                                              const time_expectation& expected);

}  // namespace test
