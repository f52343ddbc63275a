// Assertions on a region's call counts and GPU time.
#pragma once

#include <gputime/profile.hpp>
#include <support/profile_queries.hpp>
#include <support/time_accuracy.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace test {

/// An `extra_tolerance` for the conditions that docs/benchmarks.md does not measure, such as a new
/// stream, a cold GPU or a dependency between streams. It is about the host time of one launch
/// call.
inline constexpr std::chrono::microseconds launch_latency_tolerance{5};

/// Checks that `region` has `call_count` calls, that all were timed, and that `find_time_mismatch`
/// accepts their GPU time.
/// @param spin_duration The time that one call spins for. Each kernel after a call's first adds
///   `kernel_overhead` and a gap of about 1 µs, which the caller includes where they matter.
/// @param extra_tolerance Added to the tolerance on a real GPU; ignored on the simulator.
void check_timed(const gputime::region& region, std::uint64_t call_count,
                 std::chrono::nanoseconds spin_duration,
                 std::chrono::nanoseconds extra_tolerance = {});

/// Checks that `region` has `call_count` calls, all untimed because of `cause`.
void check_untimed(const gputime::region& region, std::uint64_t call_count,
                   gputime::untimed_cause cause);

/// Checks that the region at `path` holds the calls of `run_count` invocations of `run_steps`.
void check_steps(const gputime::profile& profile, std::string_view path,
                 std::uint64_t run_count = 1);

inline gputime::profile read_profile(const std::filesystem::path& path) {
  return gputime::read(path);
}

}  // namespace test
