#include "backends/cupti_activity/interval_union.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <random>
#include <vector>

TEST_CASE("busy time is the length of the union, whenever it is compacted") {
  const auto to_host_time = [](std::size_t tick) {
    return gputime::detail::host_time{gputime::duration{static_cast<double>(tick)}};
  };
  CHECK(gputime::backends::cupti_activity::interval_union{}.compute_length().count() == 0);

  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    // From sparse to dense, and from nearly in order to far out of it.
    const std::size_t max_length = std::size_t{2} << (seed % 5);
    const std::size_t max_delay = std::size_t{4} << (seed % 11);
    gputime::backends::cupti_activity::interval_union busy;
    std::vector<char> covered(30'000);
    std::size_t launched = 0;
    for (int i = 0; i < 2'000; ++i) {
      launched += random() % 12;
      const std::size_t start = launched + (random() % max_delay);
      const std::size_t end = start + (random() % max_length);
      busy.add_interval(to_host_time(start), to_host_time(end), to_host_time(launched));
      for (std::size_t tick = start; tick < end; ++tick) covered.at(tick) = 1;
    }
    CHECK(busy.compute_length().count() ==
          static_cast<double>(std::count(covered.begin(), covered.end(), 1)));
  }
}
