// Regions inside and around CUDA graph captures.
#include <gputime/profile.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <future>
#include <optional>
#include <thread>

using namespace std::chrono_literals;
using namespace test;
using gputime::snapshot;
using gputime::untimed_cause;

namespace {

gputime::profile synchronize_and_snapshot() {
  GPUTIME_CHECK(cudaDeviceSynchronize());
  return snapshot();
}

/// The thread that reads replay timestamps runs in real time, so it can lag behind the simulator's
/// virtual time.
void read_pending_replays() {
  if (is_simulated()) snapshot();
}

void check_regions_across_capture_boundaries(cudaStream_t stream) {
  std::optional<gputime::scoped_timer> timer{std::in_place, "spans capture begin", stream};
  captured_graph captured{stream};
  launch_spin(10us, stream);
  timer.emplace("spans capture end", stream);
  launch_spin(10us, stream);
  captured.end_capture();
  timer.reset();
  captured.replay(3);
  run_steps("afterwards", stream);

  const gputime::profile profile = synchronize_and_snapshot();
  check_untimed(get_region(profile, "spans capture begin"), 1, untimed_cause::captured);
  check_untimed(get_region(profile, "spans capture end"), 1, untimed_cause::captured);
  check_steps(profile, "afterwards");
}

}  // namespace

TEST_CASE("by default a captured region adds no graph node, and the graph launch can be timed") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  captured_graph captured{stream};
  enqueue_steps("captured", stream);
  captured.end_capture();
  CHECK(captured.count_nodes() == 3);
  for (int i = 0; i < 5; ++i) {
    GPUTIME_REGION("launch", stream);
    captured.replay();
  }
  const gputime::profile profile = synchronize_and_snapshot();
  check_untimed(get_region(profile, "captured"), 3, untimed_cause::captured);
  check_timed(get_region(profile, "launch"), 5, 3ms);
}

// Without prewarming, the first snapshot also calibrates.
TEST_CASE("timing and reporting on any thread do not invalidate a capture") {
  skip_without_gpu();
  cudaStream_t stream = make_stream();
  cudaStream_t other_stream = make_stream();
  const auto time_and_report = [other_stream] {
    enqueue_steps("concurrent", other_stream);
    snapshot();
  };
  run_steps("before", stream);
  for (const auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal,
                          cudaStreamCaptureModeRelaxed}) {
    CAPTURE(mode);
    enqueue_steps("before", stream);
    captured_graph captured{stream, mode};
    launch_spin(10us, stream);
    std::async(std::launch::async, time_and_report).get();
    time_and_report();
    captured.end_capture();
    CHECK(captured.count_nodes() == 1);
  }
  const gputime::profile profile = synchronize_and_snapshot();
  check_steps(profile, "before", 4);
  check_steps(profile, "concurrent", 6);
}

TEST_CASE("regions on the legacy stream record no event while a blocking stream is captured") {
  skip_without_gpu();
  make_prewarmed_stream();
  cudaStream_t blocking_stream = make_stream(cudaStreamDefault);
  std::optional<gputime::scoped_timer> timer{std::in_place, "begun before"};
  captured_graph captured{blocking_stream};
  timer.emplace("begun during");
  launch_spin(10us, blocking_stream);
  timer.reset();
  snapshot();
  captured.end_capture();
  CHECK(cudaPeekAtLastError() == cudaSuccess);

  const gputime::profile profile = synchronize_and_snapshot();
  if (is_cupti_selected()) {  // CUPTI needs no CUDA event to see that nothing was launched.
    CHECK(get_region(profile, "begun before").gpu.value().total == 0ns);
  } else {
    check_untimed(get_region(profile, "begun before"), 1, untimed_cause::captured);
  }
  check_untimed(get_region(profile, "begun during"), 1, untimed_cause::captured);
}

TEST_CASE("a region may span the beginning or the end of a capture") {
  skip_without_gpu();
  check_regions_across_capture_boundaries(make_prewarmed_stream());
}

TEST_CASE("a region may span a capture boundary when graph timing is enabled") {
  skip_without_gpu();
  check_regions_across_capture_boundaries(make_graph_timing_stream());
}

TEST_CASE("a captured region may end on another thread") {
  skip_without_gpu();
  cudaStream_t stream = make_graph_timing_stream();
  launch_spin(0us, stream);
  captured_graph captured{stream};
  gputime::async_timer timer{"captured", stream};
  launch_spin(1ms, stream);
  std::thread{[&] { timer = {}; }}.join();
  captured.end_capture();
  captured.replay(3);
  check_steps(synchronize_and_snapshot(), "captured");
}

TEST_CASE("captured regions stay untimed unless graph timing was enabled before prewarming") {
  skip_without_gpu();
  gputime::settings settings = gputime::current_settings();
  settings.graphs = true;
  gputime::configure(settings);
  cudaStream_t stream = make_stream();
  launch_spin(0us, stream);
  captured_graph captured{stream};
  enqueue_steps("captured", stream);
  captured.end_capture();
  CHECK(captured.count_nodes() == 3);
  captured.replay(2);
  check_untimed(get_region(synchronize_and_snapshot(), "captured"), 3, untimed_cause::captured);
}

TEST_CASE("each replay of a captured region is a call, without synchronization between replays") {
  skip_without_gpu();
  cudaStream_t stream = make_graph_timing_stream();
  captured_graph captured{stream};
  launch_in_region("short", 10us, stream);
  launch_in_region("long", 30us, stream);
  captured.end_capture();
  for (const gputime::region& region : snapshot().regions) CHECK(region.calls == 0);

  for (int batch = 0; batch < 5; ++batch) {
    captured.replay(1'000);
    read_pending_replays();
  }
  const gputime::profile profile = synchronize_and_snapshot();
  check_timed(get_region(profile, "short"), 5'000, 10us);
  check_timed(get_region(profile, "long"), 5'000, 30us);
  CHECK(get_region(profile, "short").kind == gputime::region_kind::graph);
  CHECK(get_region(profile, "short").bounded == 0);
  CHECK_FALSE(get_region(profile, "short").host);

  gputime::reset();
  captured.replay(7);
  check_timed(get_region(synchronize_and_snapshot(), "short"), 7, 10us);
}

TEST_CASE("the overhead of nested timestamp kernels is subtracted from a captured parent") {
  skip_without_gpu();
  cudaStream_t stream = make_graph_timing_stream();
  constexpr int child_count = 20;
  captured_graph captured{stream};
  {
    gputime::scoped_timer timer{"baseline", stream};
    for (int i = 0; i < child_count; ++i) launch_spin(10us, stream);
    timer.next("parent");
    for (int i = 0; i < child_count; ++i) launch_in_region("child", 10us, stream);
  }
  captured.end_capture();
  captured.replay(50);

  const gputime::profile profile = synchronize_and_snapshot();
  check_timed(get_region(profile, "parent/child"), 50 * std::uint64_t{child_count}, 10us);
  const auto baseline = get_region(profile, "baseline").gpu;
  const auto parent = get_region(profile, "parent").gpu;
  REQUIRE((baseline && parent));
  // Without the subtraction, the timestamp kernels would add 15% or more.
  CHECK(std::abs(parent->median / baseline->median - 1) < (is_simulated() ? 0.01 : 0.07));
}

TEST_CASE("a region may be captured repeatedly to update a graph") {
  skip_without_gpu();
  cudaStream_t stream = make_graph_timing_stream();
  captured_graph running_graph{stream};
  launch_in_region("step", 100us, stream);
  running_graph.end_capture();
  running_graph.replay(5);
  check_timed(get_region(synchronize_and_snapshot(), "step"), 5, 100us);
  gputime::reset();

  constexpr int capture_count = 10'000;
  for (int i = 0; i < capture_count; ++i) {
    captured_graph updated_graph{stream};
    launch_in_region("step", 20us, stream);
    updated_graph.end_capture();
    running_graph.update(updated_graph);
    running_graph.replay();
    if (i % 1'000 == 0) read_pending_replays();
  }
  const gputime::profile profile = synchronize_and_snapshot();
  check_timed(get_region(profile, "step"), capture_count, 20us, launch_latency_tolerance);
  CHECK(profile.limits_passed.empty());
}

TEST_CASE("a captured region may end after its stream was joined") {
  skip_without_gpu();
  cudaStream_t main_stream = make_graph_timing_stream();
  cudaStream_t forked_stream = make_stream();
  captured_graph captured{main_stream};
  {
    GPUTIME_REGION("main", main_stream);
    wait_for_stream(forked_stream, main_stream);
    GPUTIME_REGION("forked", forked_stream);
    launch_spin(200us, forked_stream);
    wait_for_stream(main_stream, forked_stream);
    launch_spin(300us, main_stream);
  }
  captured.end_capture();
  captured.replay(20);

  const gputime::profile profile = synchronize_and_snapshot();
  check_timed(get_region(profile, "main"), 20, 500us, launch_latency_tolerance);
  check_timed(get_region(profile, "main/forked"), 20, 200us, launch_latency_tolerance);
}

TEST_CASE("two graphs may run concurrently after the threads that captured them have exited") {
  skip_without_gpu();
  cudaStream_t first_stream = make_graph_timing_stream();
  std::optional<captured_graph> first;
  std::optional<captured_graph> second;
  const auto capture_graph = [](std::optional<captured_graph>* destination, cudaStream_t stream,
                                const char* name, std::chrono::microseconds spin_duration) {
    destination->emplace(stream);
    launch_in_region(name, spin_duration, stream);
    launch_in_region("in both", 100us, stream);
    (*destination)->end_capture();
  };
  std::async(std::launch::async, capture_graph, &first, first_stream, "first", 50us).get();
  std::async(std::launch::async, capture_graph, &second, make_stream(), "second", 80us).get();
  for (int i = 0; i < 200; ++i) {
    first->replay();
    second->replay();
  }
  const gputime::profile profile = synchronize_and_snapshot();
  check_timed(get_region(profile, "first"), 200, 50us, launch_latency_tolerance);
  check_timed(get_region(profile, "second"), 200, 80us, launch_latency_tolerance);
  check_timed(get_region(profile, "in both"), 400, 100us, launch_latency_tolerance);
}

TEST_CASE("replay times survive a device reset, and timing resumes after the next prewarming") {
  skip_without_gpu();
  for (int reset_count = 0; reset_count < 2; ++reset_count) {
    {
      cudaStream_t stream = make_graph_timing_stream();
      captured_graph captured{stream};
      launch_in_region("step", 100us, stream);
      captured.end_capture();
      captured.replay(10);
    }
    GPUTIME_CHECK(cudaDeviceReset());
  }
  check_timed(get_region(snapshot(), "step"), 20, 100us);
}
