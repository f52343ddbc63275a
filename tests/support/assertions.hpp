// Matchers and helpers for assertions on durations and errors.
#pragma once

#include <gputime/check.hpp>
#include <gputime/profile.hpp>
#include <support/profile_queries.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <ostream>
#include <string>

namespace test {

/// Longer than a test takes to enqueue the work that follows such a kernel, even if the host thread
/// is slow or preempted.
inline constexpr std::chrono::milliseconds long_kernel_duration{300};

inline constexpr std::size_t oversized_allocation_bytes = std::size_t{1} << 50U;

/// Equals every duration within `tolerance` of `expected`:
///
///     CHECK(time == approx_duration{50ms, 5ms});
struct approx_duration {
  gputime::duration expected;
  gputime::duration tolerance;

  friend bool operator==(gputime::duration time, const approx_duration& range) {
    return std::chrono::abs(time - range.expected) <= range.tolerance;
  }
  friend std::ostream& operator<<(std::ostream& out, const approx_duration& range) {
    return out << range.expected.count() << " +- " << range.tolerance.count() << " ns";
  }
};

inline auto contains_text(const std::string& text) {
  return Catch::Matchers::ContainsSubstring(text);
}

/// @return The `gputime::error` that `body` throws. Fails the test if it throws none.
template <class Body>
gputime::error catch_error(const Body& body) {
  std::optional<gputime::error> thrown;
  try {
    body();
  } catch (const gputime::error& error) {
    thrown = error;
  }
  REQUIRE(thrown.has_value());
  return *thrown;
}

/// @return The GPU statistics of the region that `get_region` finds. Fails the test if it has none.
inline gputime::statistics get_gpu_statistics(const gputime::profile& profile,
                                              std::string_view path,
                                              std::optional<int> device = std::nullopt) {
  const auto statistics = get_region(profile, path, device).gpu;
  if (!statistics) FAIL(path << " has no GPU time in\n" << profile);
  return *statistics;
}

inline bool is_stream_busy(cudaStream_t stream = nullptr) {
  return cudaStreamQuery(stream) == cudaErrorNotReady;
}

/// Sets the calling thread's last error to cudaErrorMemoryAllocation, which is not sticky.
inline void leave_error_pending() {
  void* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, oversized_allocation_bytes) == cudaErrorMemoryAllocation);
}

}  // namespace test
