#include "core/duration_accumulator.hpp"

#include <support/assertions.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

using namespace std::chrono_literals;
using gputime::duration;
using gputime::core::duration_accumulator;
using gputime::core::invocation_metadata;
using gputime::detail::time_sample;
using test::approx_duration;

namespace {

/// Up to 300 times, spread over a random stretch of the range from a nanosecond to a week.
std::vector<duration> generate_durations(std::mt19937& random) {
  const auto min_exponent = static_cast<double>(random() % 38);
  std::uniform_real_distribution exponent{min_exponent,
                                          min_exponent + static_cast<double>(random() % 13)};
  std::vector<duration> times(1 + random() % 300);
  for (duration& time : times) time = duration{std::exp2(exponent(random))};
  return times;
}

void check_statistics(const duration_accumulator& calls, std::vector<duration> times) {
  std::sort(times.begin(), times.end());
  const auto quantile = [&times](double fraction) {
    const double position = fraction * static_cast<double>(times.size() - 1);
    const duration below = times[static_cast<std::size_t>(position)];
    const duration above = times[static_cast<std::size_t>(std::ceil(position))];
    const duration exact = below + (above - below) * (position - std::floor(position));
    return approx_duration{exact, std::max(exact / 200, duration{16})};
  };
  const duration total = std::accumulate(times.begin(), times.end(), duration{});

  const auto summary = calls.summarize().value();
  REQUIRE(calls.get_count() == times.size());
  REQUIRE(summary.median == quantile(0.5));
  REQUIRE(summary.p95 == quantile(0.95));
  REQUIRE(summary.min == times.front());
  REQUIRE(summary.max == times.back());
  REQUIRE(summary.total == approx_duration{total, total * 1e-12});
  REQUIRE(summary.mean == approx_duration{total / times.size(), summary.mean * 1e-12});
}

invocation_metadata make_first_metadata(std::int64_t tag) { return {true, tag}; }
invocation_metadata make_later_metadata(std::int64_t tag) { return {false, tag}; }

}  // namespace

TEST_CASE("quantiles are right to 0.5% or 16 ns however the accumulators were merged",
          "[duration_accumulator]") {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    CAPTURE(round);
    const std::vector<duration> times = generate_durations(random);
    duration_accumulator whole;
    std::array<duration_accumulator, 3> parts;
    for (const duration time : times) {
      whole.add(time_sample::make_exact(time), {});
      parts[random() % parts.size()].add(time_sample::make_exact(time), {});
    }
    duration_accumulator merged;
    for (const duration_accumulator& part : parts) merged.merge(part);
    check_statistics(whole, times);
    check_statistics(merged, times);
  }
}

TEST_CASE("a statistic that is not flagged is exact though some calls are upper bounds",
          "[duration_accumulator]") {
  std::mt19937 random{2};
  for (int round = 0; round < 200; ++round) {
    CAPTURE(round);
    duration_accumulator exact_durations;
    std::array<duration_accumulator, 2> observed;
    for (const duration time : generate_durations(random)) {
      const bool bounded = random() % 20 == 0;
      exact_durations.add(time_sample::make_exact(time), {});
      observed[random() % 2].add(
          bounded ? time_sample{time * 10, time / 2, true} : time_sample::make_exact(time), {});
    }
    observed[0].merge(observed[1]);
    const auto expected = exact_durations.summarize().value();
    const auto reported = observed[0].summarize().value();
    const auto check = [](duration value, bool is_upper_bound, duration true_value) {
      const duration bucket = std::max(true_value / 200, duration{16});
      REQUIRE(value >= true_value - bucket);
      if (!is_upper_bound)
        REQUIRE(value <= true_value + bucket + std::max(value / 100, duration{100}));
    };
    check(reported.total, reported.upper_bound.total, expected.total);
    check(reported.mean, reported.upper_bound.mean, expected.mean);
    check(reported.min, reported.upper_bound.min, expected.min);
    check(reported.max, reported.upper_bound.max, expected.max);
    check(reported.median, reported.upper_bound.median, expected.median);
    check(reported.p95, reported.upper_bound.p95, expected.p95);
  }
}

TEST_CASE("the first call counts in the total alone once there are more",
          "[duration_accumulator]") {
  duration_accumulator calls;
  CHECK_FALSE(calls.summarize().has_value());
  calls.add(time_sample::make_exact(1s), make_first_metadata(1));
  CHECK(calls.summarize().value().median == 1s);
  CHECK(calls.get_slowest_tag().value() == 1);

  calls.add(time_sample::make_exact(2ms), make_later_metadata(2), 3);
  CHECK(calls.summarize().value().total == 1'006ms);
  CHECK(calls.summarize().value().max == 2ms);
  CHECK(calls.get_slowest_tag().value() == 2);

  duration_accumulator other_thread;
  other_thread.add(time_sample{5ms, 0ms, true}, make_first_metadata(3));
  calls.merge(other_thread);
  const auto merged = calls.summarize().value();
  CHECK(calls.get_count() == 5);
  CHECK(calls.get_bounded_count() == 1);
  CHECK(merged.first.value() == 1s);
  CHECK(merged.max == 5ms);
  CHECK(merged.upper_bound.max);
  CHECK(calls.get_slowest_tag().value() == 3);
}
