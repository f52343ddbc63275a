#include "core/overhead_sampler.hpp"
#include "core/duration_accumulator.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>

using namespace std::chrono_literals;
using gputime::duration;
using gputime::core::overhead_sampler;
using gputime::core::sampling_state;

namespace {

/// Ten regions whose calls are so short that counting them takes most of a 1% budget.
class frequent_region_program {
 public:
  frequent_region_program() { sampler_.set_budget(0.01, skip_cost); }

  void run_rounds(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      for (sampling_state& state : frequent_regions_) invoke_region(state, 100);
    }
  }

  void invoke_region(sampling_state& state, std::uint64_t completed_count) {
    now_ += length;
    if (state.remaining_skips > 0) {
      --state.remaining_skips;
      overhead_ += skip_cost;
    } else {
      sampler_.charge_invocation({now_, timing_cost, 3'400ns, length, completed_count}, state,
                                 random_);
      overhead_ += timing_cost;
    }
  }

  [[nodiscard]] double get_slowdown() const { return overhead_ / (now_ - start); }

 private:
  static constexpr duration skip_cost = 30ns;
  static constexpr duration timing_cost = 4us;
  static constexpr duration length = 3'500ns;
  static constexpr gputime::detail::host_time start{1s};

  overhead_sampler sampler_;
  std::minstd_rand random_{1};
  std::array<sampling_state, 10> frequent_regions_;
  gputime::detail::host_time now_ = start;
  duration overhead_{};
};

}  // namespace

TEST_CASE("waiting for a full queue does not get long or rare calls skipped", "[budget]") {
  constexpr duration blocked_cost = 15us;
  constexpr duration unblocked_cost = 3'400ns;
  overhead_sampler sampler;
  sampler.set_budget(0.01, 25ns);
  std::minstd_rand random{1};
  sampling_state frequent;
  sampling_state rare;
  sampling_state long_running;
  gputime::detail::host_time now{1s};
  const auto draw_skip_count = [&](sampling_state& state, duration length,
                                   std::uint64_t completed_count = 100) {
    sampler.charge_invocation({now, blocked_cost, unblocked_cost, length, completed_count}, state,
                              random);
    return state.skip_count;
  };

  for (int i = 0; i < 500; ++i, now += 10us)
    draw_skip_count(frequent, 10us);  // Builds up a sampling delay.
  CHECK(frequent.skip_count > 0);
  for (int i = 0; i < 100; ++i, now += 10us) CHECK(draw_skip_count(long_running, 2ms) == 0);
  for (std::uint64_t i = 0; i < 100; ++i, now += 13ms) CHECK(draw_skip_count(rare, 10us, i) == 0);
}

TEST_CASE("timing leaves room for the counting of all the frequent regions", "[budget]") {
  frequent_region_program program;
  program.run_rounds(100'000);
  CHECK(program.get_slowdown() < 0.01);
}

TEST_CASE("the counting of frequent regions does not get a rare one skipped", "[budget]") {
  frequent_region_program program;
  sampling_state rare;
  for (std::uint64_t i = 0; i < 40; ++i) {
    program.run_rounds(i % 5 == 0 ? 12'000 : 600);
    program.invoke_region(rare, i);
    CHECK(rare.skip_count == 0);
  }
}

TEST_CASE("an estimate that rests on one sample claims no precision", "[budget]") {
  gputime::core::duration_accumulator times;
  for (const double skip_count : {10, 10, 8'000}) {
    times.add(gputime::detail::time_sample::make_exact(skip_count > 10 ? 13us : 16us),
              {false, {}, skip_count});
  }
  const gputime::estimate estimated = times.estimate_total(8'020).value();
  CHECK(estimated.margin > estimated.total / 2);
}

TEST_CASE("regions that start with a sampling delay still get enough samples for their estimates",
          "[budget]") {
  constexpr int calls = 10'000;
  constexpr int queued_count = 500;  // Timed, as no result is in yet.
  int estimate_count = 0;
  int covered_count = 0;
  double max_error = 0;
  for (unsigned seed = 1; seed <= 50; ++seed) {
    overhead_sampler sampler;
    sampler.set_budget(0.01, 30ns);
    const unsigned scrambled = seed * 2'654'435'761U;
    std::minstd_rand random{scrambled};
    std::uniform_real_distribution<double> lengths{13'000, 19'000};
    gputime::detail::host_time now{1s};
    for (int phase = 0; phase < 4; ++phase, ++estimate_count) {
      sampling_state state;
      gputime::core::duration_accumulator times;
      duration expected{};
      for (int i = 0; i < calls; ++i) {
        const duration length{lengths(random)};
        expected += length;
        now += length;
        if (state.remaining_skips > 0) {
          --state.remaining_skips;
          continue;
        }
        times.add(gputime::detail::time_sample::make_exact(length),
                  {false, {}, static_cast<double>(state.skip_count)});
        const std::uint64_t completed_count = i < queued_count ? 0 : times.get_count();
        sampler.charge_invocation({now, 8us, 3'400ns, 16us, completed_count}, state, random);
      }
      const gputime::estimate estimated = times.estimate_total(calls - times.get_count()).value();
      max_error = std::max(max_error, std::abs(estimated.total / expected - 1));
      if (std::chrono::abs(estimated.total - expected) <= estimated.margin) ++covered_count;
    }
  }
  CHECK(max_error < 0.1);
  CHECK(covered_count >= 0.92 * estimate_count);
}
