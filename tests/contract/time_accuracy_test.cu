// The predicate behind `check_timed` must be able to fail with the tolerances of a real GPU.
#include <support/assertions.hpp>
#include <support/platform.hpp>
#include <support/time_accuracy.hpp>
#include <support/workload.cuh>

#include <cstdint>
#include <string>

using namespace std::chrono_literals;

namespace {

/// `call_count` equal calls, whose true time is between `lower_bound` and `time`.
struct uniform_calls {
  uniform_calls(std::uint64_t count, gputime::duration time, gputime::duration lower_bound)
      : call_count{count} {
    statistics.min = statistics.median = time;
    statistics.total = static_cast<double>(count) * time;
    statistics.at_least = static_cast<double>(count) * lower_bound;
    statistics.upper_bound.min = statistics.upper_bound.median = lower_bound < time;
  }
  uniform_calls(std::uint64_t count, gputime::duration time) : uniform_calls{count, time, time} {}

  /// @return The mismatch on a real GPU, or "none".
  [[nodiscard]] std::string describe_mismatch(gputime::duration spin_duration,
                                              gputime::duration extra_tolerance = {}) const {
    const auto expected = test::make_real_gpu_expectation(spin_duration, extra_tolerance);
    return test::find_time_mismatch(statistics, call_count, expected).value_or("none");
  }

  std::uint64_t call_count;
  gputime::statistics statistics;
};

}  // namespace

TEST_CASE("the time check rejects an error above 1 us or 3%", "[events]") {
  for (const std::uint64_t call_count : {1U, 3U, 100U}) {
    CAPTURE(call_count);
    const auto describe_mismatch = [&](gputime::duration time, gputime::duration spin_duration) {
      return uniform_calls{call_count, time}.describe_mismatch(spin_duration);
    };
    CHECK(describe_mismatch(9'600ns, 10us) == "none");
    CHECK(describe_mismatch(11'900ns, 10us) == "none");
    CHECK(describe_mismatch(1'030us, 1ms) == "none");
    CHECK_THAT(describe_mismatch(9'400ns, 10us), test::contains_text("too short"));
    CHECK_THAT(describe_mismatch(12'100ns, 10us), test::contains_text("too long"));
    CHECK_THAT(describe_mismatch(965us, 1ms), test::contains_text("too short"));
    CHECK_THAT(describe_mismatch(1'035us, 1ms), test::contains_text("too long"));
  }
}

TEST_CASE("a time mismatch names the measured value, the expected value and the tolerance",
          "[events]") {
  // The error of an uncorrected pair of CUDA events.
  CHECK(uniform_calls{100, 14us}.describe_mismatch(10us) ==
        "the median is too long: measured 14.000 us, expected 10.500 to 11.000 us, "
        "tolerance 1.000 us");
}

TEST_CASE("the time check rejects a wrong median although some calls are bounded", "[events]") {
  uniform_calls calls{100, 14us};
  calls.statistics.total += 10ms;  // One call waited for the host.
  calls.statistics.upper_bound.total = true;
  CHECK_THAT(calls.describe_mismatch(10us), test::contains_text("the median is too long"));
  CHECK(calls.describe_mismatch(13us) == "none");
}

TEST_CASE("the time check requires an upper bound and at_least to enclose the true time",
          "[events]") {
  for (const std::uint64_t call_count : {1U, 3U, 100U}) {
    CAPTURE(call_count);
    const uniform_calls calls{call_count, 500us, 100us};
    CHECK(calls.describe_mismatch(100us) == "none");
    CHECK(calls.describe_mismatch(490us) == "none");
    CHECK_THAT(calls.describe_mismatch(90us), test::contains_text("at_least per call is too long"));
    CHECK_THAT(calls.describe_mismatch(530us),
               test::contains_text("(an upper bound) is too short"));

    const auto simulator_expectation = test::make_simulator_expectation(100us);
    CHECK(
        test::find_time_mismatch(calls.statistics, call_count, simulator_expectation).has_value());
  }
}

TEST_CASE("one outlier does not fail the time check", "[events]") {
  uniform_calls three_calls{3, 1'001us};
  three_calls.statistics.total += 10ms;
  three_calls.statistics.at_least += 10ms;
  three_calls.statistics.median += 5ms;
  CHECK(three_calls.describe_mismatch(1ms) == "none");

  uniform_calls bounded_calls{100, 500us, 100us};
  bounded_calls.statistics.total += 10ms;
  bounded_calls.statistics.at_least += 10ms;
  CHECK(bounded_calls.describe_mismatch(100us) == "none");
}

TEST_CASE("extra tolerance never makes the time check accept half the true time", "[events]") {
  CHECK(uniform_calls{100, 11us}.describe_mismatch(5us, 5us) == "none");
  CHECK_THAT((uniform_calls{100, 2us}.describe_mismatch(5us, 5us)),
             test::contains_text("too short"));
}

TEST_CASE("the time check distinguishes a measured kernel from one that differs by 10%") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  constexpr int call_count = 100;
  test::launch_spin(test::long_kernel_duration, stream);
  for (int i = 0; i < call_count; ++i) test::launch_in_region("step", 100us, stream);

  const gputime::statistics statistics = test::get_gpu_statistics(gputime::snapshot(), "step");
  const auto describe_mismatch = [&](gputime::duration spin_duration) {
    const auto expected = test::make_real_gpu_expectation(spin_duration);
    return test::find_time_mismatch(statistics, call_count, expected).value_or("none");
  };
  CHECK(describe_mismatch(100us) == "none");
  CHECK_THAT(describe_mismatch(90us), test::contains_text("too long"));
  CHECK_THAT(describe_mismatch(110us), test::contains_text("too short"));
}
