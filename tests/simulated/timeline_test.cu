// Compares the trace's timeline with the simulator's true execution intervals.
#include <gputime/profile.hpp>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/library_settings.hpp>
#include <support/workload.cuh>

#include <array>
#include <random>
#include <vector>

using namespace std::chrono_literals;
using namespace test;

namespace {

/// Checks that every trace event starts and ends within `tolerance` of its true time. The run
/// covers busy and idle streams, and is long enough for the GPU clock to drift by far more than
/// `tolerance`.
void check_timeline_accuracy(gputime::duration tolerance) {
  enable_trace();
  const std::array streams{make_prewarmed_stream(), make_stream()};
  const std::array<std::string, 2> names{"left", "right"};
  gputime::reset();
  const sim::time_point origin = sim::now();

  std::mt19937 rng{1};
  std::array<std::vector<sim::interval>, 2> true_intervals;
  for (int i = 0; i < 2'000; ++i) {
    const std::size_t stream_index = rng() % 2;
    {
      GPUTIME_REGION(names.at(stream_index), streams.at(stream_index));
      launch_spin(5us * (1 << (rng() % 8)), streams.at(stream_index));
      true_intervals.at(stream_index).push_back(sim::get_last_operation());
    }
    if (rng() % 8 == 0) GPUTIME_CHECK(cudaStreamSynchronize(streams.at(stream_index)));
    if (rng() % 100 == 0) sim::advance_host_time(200ms);
  }

  const gputime::profile profile = gputime::snapshot();
  for (std::size_t stream_index = 0; stream_index < 2; ++stream_index) {
    const auto events = get_trace_events(profile, names.at(stream_index), track_kind::stream);
    REQUIRE(events.size() == true_intervals.at(stream_index).size());
    for (std::size_t i = 0; i < events.size(); ++i) {
      CAPTURE(stream_index, i, events[i].upper_bound);
      REQUIRE(events[i].began ==
              approx_duration{true_intervals.at(stream_index)[i].start - origin, tolerance});
      REQUIRE(events[i].began + events[i].time ==
              approx_duration{true_intervals.at(stream_index)[i].end - origin, tolerance});
    }
  }
}

}  // namespace

TEST_CASE("with events, timeline timestamps are accurate to 10 microseconds") {
  check_timeline_accuracy(10us);
}

TEST_CASE("with CUPTI, timeline timestamps are exact") {
  select_cupti();
  check_timeline_accuracy(20ns);  // Reading the clock for the origin takes a few nanoseconds.
}

TEST_CASE("a full timeline counts the omitted events, and region statistics continue") {
#ifdef __SANITIZE_THREAD__
  SKIP("This test is single-threaded, and slow under the thread sanitizer.");
#endif
  enable_trace();
  constexpr std::uint64_t call_count = gputime::trace::max_events + 123;
  for (std::uint64_t i = 0; i < call_count; ++i) GPUTIME_HOST_REGION("step");
  const gputime::profile profile = gputime::snapshot();
  CHECK(profile.timeline.value().events.size() == gputime::trace::max_events);
  CHECK(profile.timeline.value().left_out == 123);
  CHECK(get_region(profile, "step").calls == call_count);

  gputime::reset();
  {
    GPUTIME_HOST_REGION("step");
  }
  const gputime::trace new_timeline = gputime::snapshot().timeline.value();
  CHECK(new_timeline.events.size() == 1);
  CHECK(new_timeline.left_out == 0);
}
