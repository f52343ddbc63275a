#include <gputime/detail/benchmark/run_time_distribution.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>

TEST_CASE("the period of slow runs does not depend on where the runs begin and end") {
  using namespace std::chrono_literals;
  constexpr int period = 15;
  for (int phase = 0; phase < period; ++phase) {
    for (int run_count = 4 * period; run_count < 6 * period; ++run_count) {
      gputime::detail::run_time_distribution times;
      for (int i = 0; i < run_count; ++i) times.add(i % period == phase ? 1'500us : 3us);
      CAPTURE(phase, run_count);
      REQUIRE(times.describe_skew(3us).value_or("").starts_with("1 run in 15 takes 1.50 ms"));
    }
  }
}
