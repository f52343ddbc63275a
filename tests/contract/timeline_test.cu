// The individual calls that a trace records.
#include <gputime/profile.hpp>
#include <support/assertions.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/workload.cuh>

#include <unistd.h>

#include <set>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using namespace test;
using gputime::snapshot;

TEST_CASE("a timeline is recorded only on request, with a track for each thread and stream") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  run_steps("untraced", stream);
  CHECK_FALSE(snapshot().timeline);
  enable_trace();
  CHECK(snapshot().timeline.value().events.empty());
  enqueue_steps("discarded", stream);
  gputime::reset();

  {
    gputime::scoped_timer timer{"solve", gputime::host_only};
    timer.tag(7);
    enqueue_steps("step", stream);
    std::thread{run_steps, "helper", make_stream()}.join();
    GPUTIME_REGION("failing", stream);
    launch_invalid_kernel(stream);
  }
  const gputime::profile profile = snapshot();
  const gputime::trace& timeline = profile.timeline.value();
  CHECK(timeline.left_out == 0);
  CHECK(timeline.events.size() == (is_cupti_selected() ? 20 : 14));  // CUPTI adds one per kernel.

  std::set<std::uint32_t> tracks;
  for (const char* name : {"step", "helper"}) {
    for (const track_kind kind : {track_kind::thread, track_kind::stream}) {
      const auto events = get_trace_events(profile, name, kind);
      REQUIRE(events.size() == 3);
      for (const gputime::trace_event& event : events) tracks.insert(event.track);
    }
  }
  CHECK(tracks.size() == 4);
  CHECK(timeline.tracks.size() == 4);

  const gputime::trace_event solve = get_trace_events(profile, "solve", track_kind::thread).at(0);
  CHECK(solve.tag == 7);
  CHECK(solve.time == get_region(profile, "solve").host.value().total);
  CHECK(timeline.tracks.at(solve.track).name == "thread " + std::to_string(gettid()));
  CHECK(get_trace_events(profile, "failing", track_kind::thread).at(0).failed);
  CHECK(get_trace_events(profile, "failing", track_kind::stream).empty());
}

// A host region from the first launch to the end of the synchronization is only slightly longer
// than the kernels' span.
TEST_CASE("a call's interval on its stream lies within the interval that the host observed") {
  skip_without_gpu();
  enable_trace();
  cudaStream_t stream = make_prewarmed_stream();
  constexpr std::size_t iteration_count = 100;
  constexpr int kernel_count = 4;
  for (std::size_t i = 0; i < iteration_count; ++i) {
    GPUTIME_HOST_REGION("iteration");
    launch_in_region("first", 200us, stream);
    for (int kernel_index = 1; kernel_index < kernel_count; ++kernel_index) {
      launch_in_region("queued", 200us, stream);
    }
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }

  const gputime::profile profile = snapshot();
  const auto host_events = get_trace_events(profile, "iteration", track_kind::thread);
  const auto first_kernels = get_trace_events(profile, "first", track_kind::stream);
  const auto later_kernels = get_trace_events(profile, "queued", track_kind::stream);
  REQUIRE((host_events.size() == iteration_count && first_kernels.size() == iteration_count));
  REQUIRE(later_kernels.size() == (kernel_count - 1) * iteration_count);
  std::vector<double> start_delays;
  std::vector<double> end_delays;
  for (std::size_t i = 0; i < iteration_count; ++i) {
    const gputime::trace_event& last_kernel = later_kernels[((kernel_count - 1) * (i + 1)) - 1];
    start_delays.push_back(to_microseconds(first_kernels[i].began - host_events[i].began));
    end_delays.push_back(to_microseconds(host_events[i].began + host_events[i].time -
                                         last_kernel.began - last_kernel.time));
  }
  for (std::vector<double>* delays : {&start_delays, &end_delays}) {
    std::sort(delays->begin(), delays->end());
    CAPTURE(delays == &start_delays, delays->front(), delays->back());
    CHECK(delays->at(iteration_count / 20) > -10);
    CHECK(delays->at(iteration_count / 2) < 25);
  }
}
