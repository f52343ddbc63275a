// GPUTIME_BUDGET. On the real GPU the runs are shorter and the tolerances larger.
#include <gputime/profile.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <string>

using namespace std::chrono_literals;
using namespace test;
using gputime::snapshot;

namespace {

cudaStream_t make_stream_with_budget(double budget) {
  set_budget(budget);
  return make_prewarmed_stream();
}

/// Checks a region whose calls were sampled. `expected_total` is the GPU time of all its calls.
void check_sampled(const gputime::region& region, std::uint64_t call_count,
                   gputime::duration expected_total) {
  CHECK(region.calls == call_count);
  CHECK(region.untimed == count_untimed_calls(region, gputime::untimed_cause::skipped));
  CHECK(count_timed_calls(region) < call_count / 2);
  REQUIRE(region.estimated_gpu);
  const double relative_error = std::abs(region.estimated_gpu->total / expected_total - 1);
  const double relative_margin = region.estimated_gpu->margin / expected_total;
  CHECK(relative_error < (is_simulated() ? 0.02 : 0.15));
  if (!is_simulated()) return;
  CHECK(relative_margin < 0.02);
  // The margin is a 95% confidence interval, and it excludes the calibration error.
  CHECK(relative_error < 2.5 * relative_margin + 0.005);
}

}  // namespace

TEST_CASE("a budget keeps call counts exact and totals accurate for any workload period",
          "[events]") {
  skip_without_gpu();
  cudaStream_t stream = make_stream_with_budget(0.01);
  // With 200,000 calls, the 2% tolerance is four standard deviations.
  const std::uint64_t call_count = is_simulated() ? 200'000 : 10'000;
  for (const std::uint64_t period : {2U, 3U, 7U, 64U}) {
    CAPTURE(period);
    const std::string name = "period " + std::to_string(period);
    gputime::duration expected_total{};
    for (std::uint64_t i = 0; i < call_count; ++i) {
      const std::chrono::nanoseconds spin_duration = 12us + 6'000ns * (i % period) / (period - 1);
      launch_in_region(name, spin_duration, stream);
      expected_total += spin_duration + kernel_overhead;
    }
    check_sampled(get_region(snapshot(), name), call_count, expected_total);
  }
  if (is_simulated()) CHECK(count_findings(snapshot(), "budget") == 0);
}

TEST_CASE("under a budget, rare and long regions are always timed", "[events]") {
  skip_without_gpu();
  cudaStream_t stream = make_stream_with_budget(0.01);
  // All 200 calls are enqueued before the first one's duration is known.
  for (int i = 0; i < 200; ++i) launch_in_region("long, queued", 1ms, stream);
  for (int iteration = 0; iteration < 20; ++iteration) {
    for (int i = 0; i < 1'000; ++i) launch_in_region("hot", 10us, stream);
    launch_in_region("rare", 10us, stream);
    launch_in_region("long", 2ms, stream);
  }
  const gputime::profile profile = snapshot();
  check_timed(get_region(profile, "long, queued"), 200, 1ms);
  check_timed(get_region(profile, "rare"), 20, 10us);
  check_timed(get_region(profile, "long"), 20, 2ms);
  CHECK_FALSE(get_region(profile, "rare").estimated_gpu);
  check_sampled(get_region(profile, "hot"), 20'000, 20'000 * (10us + kernel_overhead));
}

TEST_CASE("a finding reports when counting calls alone exceeds the budget", "[events]") {
  skip_without_gpu();
  cudaStream_t stream = make_stream_with_budget(0.0001);
  gputime::reset();
  for (int i = 0; i < 200'000; ++i) {
    GPUTIME_REGION("tiny", stream);
    busy_wait(100ns);
  }
  const gputime::profile profile = snapshot();
  CHECK(get_region(profile, "tiny").calls == 200'000);
  CHECK(count_findings(profile, "budget") == 1);
  REQUIRE(profile.budget);
  CHECK(profile.budget->counting > profile.budget->allowed);
}

TEST_CASE("a budget has no effect under CUPTI", "[cupti]") {
  skip_without_gpu();
  select_cupti();
  cudaStream_t stream = make_stream_with_budget(0.0001);
  for (int i = 0; i < 5'000; ++i) launch_in_region("hot", 10us, stream);
  const gputime::profile profile = snapshot();
  check_timed(get_region(profile, "hot"), 5'000, 10us);
  CHECK_FALSE(get_region(profile, "hot").estimated_gpu);
  CHECK_FALSE(profile.budget);
}
