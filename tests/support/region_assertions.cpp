#include <support/region_assertions.hpp>

#include <support/library_settings.hpp>
#include <support/platform.hpp>

#define CATCH_CONFIG_ENABLE_PAIR_STRINGMAKER
#include <catch2/catch_test_macros.hpp>

namespace test {
namespace {

/// CUPTI's tracing adds about 0.3 µs to each graph node, and a captured region spans at least
/// three.
constexpr std::chrono::microseconds traced_graph_tolerance{1};

}  // namespace

void check_timed(const gputime::region& region, std::uint64_t call_count,
                 std::chrono::nanoseconds spin_duration, std::chrono::nanoseconds extra_tolerance) {
  CAPTURE(region.path, region.untimed_by, region.failed, region.bounded);
  CHECK(region.calls == call_count);
  CHECK(count_timed_calls(region) == call_count);
  REQUIRE(region.gpu);

  if (region.kind == gputime::region_kind::graph && is_cupti_selected()) {
    extra_tolerance += traced_graph_tolerance;
  }
  const time_expectation expected = is_simulated()
                                        ? make_simulator_expectation(spin_duration)
                                        : make_real_gpu_expectation(spin_duration, extra_tolerance);
  const gputime::statistics& statistics = *region.gpu;
  INFO("in us: min " << to_microseconds(statistics.min) << ", median "
                     << to_microseconds(statistics.median) << ", p95 "
                     << to_microseconds(statistics.p95) << ", total "
                     << to_microseconds(statistics.total) << ", at_least "
                     << to_microseconds(statistics.at_least));
  const auto mismatch = find_time_mismatch(statistics, count_timed_calls(region), expected);
  if (mismatch) FAIL_CHECK(*mismatch);
}

void check_untimed(const gputime::region& region, std::uint64_t call_count,
                   gputime::untimed_cause cause) {
  CAPTURE(region.path, region.untimed_by, cause);
  CHECK(region.calls == call_count);
  CHECK(region.untimed == call_count);
  CHECK(count_untimed_calls(region, cause) == call_count);
  CHECK_FALSE(region.gpu);
}

void check_steps(const gputime::profile& profile, std::string_view path, std::uint64_t run_count) {
  check_timed(get_region(profile, path), 3 * run_count, std::chrono::milliseconds{1});
}

}  // namespace test
