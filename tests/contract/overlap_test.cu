// Timers that do not nest: overlapping ones, those that change thread, and `async_timer`.
#include <gputime/profile.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <deque>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

using namespace std::chrono_literals;
using namespace test;
using gputime::async_timer;
using gputime::scoped_timer;
using gputime::snapshot;

namespace {

/// Runs `body` on a new thread, which uses device 0, and waits for it.
template <class Body>
void run_on_worker(Body body) {
  std::thread{[&body] {
    cudaSetDevice(0);
    body();
  }}.join();
}

/// Also loads this file's kernel, so that no region includes that.
cudaStream_t make_overlap_stream() {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  launch_spin(0us, stream);
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  return stream;
}

}  // namespace

TEST_CASE("interleaved tasks are siblings, and each has only the work on its own stream") {
  cudaStream_t short_stream = make_overlap_stream();
  cudaStream_t long_stream = make_stream();
  for (std::uint64_t call_count = 1; call_count <= 5; ++call_count) {
    launch_spin(5ms, short_stream);
    launch_spin(5ms, long_stream);
    std::optional<scoped_timer> short_task{std::in_place, "short", short_stream};
    launch_spin(1ms, short_stream);
    std::optional<scoped_timer> long_task{std::in_place, "long", long_stream};
    launch_spin(4ms, long_stream);
    short_task.reset();
    long_task.reset();

    const gputime::profile profile = snapshot();
    check_timed(get_region(profile, "short"), call_count, 1ms);
    check_timed(get_region(profile, "long"), call_count, 4ms);
    CHECK_FALSE(get_region(profile, "long").overlaps);
  }
}

TEST_CASE("more overlapping timers than the depth limit are one region, and all are timed") {
  constexpr std::size_t task_count = 200;
  constexpr std::size_t call_count = 3 * task_count;
  cudaStream_t stream = make_overlap_stream();
  {
    GPUTIME_HOST_REGION("server");
    std::deque<scoped_timer> timers;
    for (std::size_t i = 0; i < call_count; ++i) {
      if (timers.size() == task_count) timers.pop_front();
      timers.emplace_back("request", stream);
      launch_spin(10us, stream);
    }
    while (!timers.empty()) timers.pop_front();
  }
  const gputime::profile profile = snapshot();
  const gputime::region request = get_region(profile, "server/request");
  CHECK(profile.regions.back().path.size() <= 2);
  CHECK(profile.regions.size() == (is_cupti_selected() ? 3 : 2));
  CHECK(profile.limits_passed.empty());
  CHECK(count_timed_calls(request) == call_count);
  CHECK(request.gpu.value().median > task_count * 10us);
  CHECK(count_operations(request) == (is_cupti_selected() ? call_count : 0));
}

TEST_CASE("a timer that ends on another thread includes that thread's work on its stream") {
  cudaStream_t stream = make_overlap_stream();
  cudaStream_t other_stream = make_stream();
  for (int i = 0; i < 5; ++i) {
    launch_spin(20ms, stream);
    std::optional<scoped_timer> timer{std::in_place, "migrated", stream};
    launch_spin(1ms, stream);
    run_on_worker([&] {
      launch_spin(2ms, stream);
      launch_spin(30ms, other_stream);
      timer->stop();
      launch_spin(4ms, stream);
      timer.reset();
    });
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  check_timed(get_region(snapshot(), "migrated"), 5, 3ms);
}

TEST_CASE("a timer on the per-thread stream is untimed if it ends on another thread") {
  make_overlap_stream();
  async_timer timer{"migrated", cudaStreamPerThread};
  launch_spin(1ms, cudaStreamPerThread);
  run_on_worker([&] { timer = {}; });
  check_untimed(get_region(snapshot(), "migrated"), 1, gputime::untimed_cause::moved);
}

TEST_CASE("an async timer is neither a parent nor a child, and has only its named streams") {
  const std::array streams{make_overlap_stream(), make_stream(), make_stream()};
  async_timer timer;
  {
    GPUTIME_HOST_REGION("submit");
    launch_spin(5ms, streams[0]);
    timer = async_timer{"request", streams[0]};
    launch_spin(1ms, streams[0]);
    launch_spin(20ms, streams[2]);
    GPUTIME_HOST_REGION("log");
  }
  wait_for_stream(streams[1], streams[0]);
  timer.also(streams[1]);
  launch_spin(2ms, streams[1]);
  timer.next("reply");
  launch_spin(4ms, streams[0]);
  timer = {};

  const gputime::profile profile = snapshot();
  CHECK(get_region(profile, "submit/log").calls == 1);
  check_timed(get_region(profile, "request"), 1, 3ms, launch_latency_tolerance);
  CHECK(get_region(profile, "reply").gpu.value().total >= 4ms);
  CHECK(count_operations(get_region(profile, "request")) == (is_cupti_selected() ? 2 : 0));
}

TEST_CASE("an async timer ends once, however it is moved") {
  cudaStream_t stream = make_overlap_stream();
  std::vector<async_timer> timers;
  for (int i = 0; i < 10; ++i) timers.emplace_back("host", gputime::host_only).tag(i);
  timers.erase(timers.begin());
  CHECK(get_region(snapshot(), "host").calls == 1);

  for (cudaStream_t named_stream : {stream, cudaStreamLegacy, cudaStreamPerThread}) {
    launch_spin(5ms, named_stream);
    async_timer timer{"gpu", named_stream};
    launch_spin(1ms, named_stream);
    async_timer moved_timer{std::move(timer)};
    moved_timer = {};
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  run_on_worker([&] { timers.clear(); });
  const gputime::profile profile = snapshot();
  CHECK(count_timed_calls(get_region(profile, "host")) == 10);
  check_steps(profile, "gpu");
  CHECK(get_region(profile, "gpu").gpu.value().total > 3ms);
}

TEST_CASE("an async timer covers every branch of a graph that is launched on its stream") {
  cudaStream_t stream = make_overlap_stream();
  cudaStream_t branch_stream = make_stream();
  captured_graph captured{stream};
  wait_for_stream(branch_stream, stream);
  launch_spin(1ms, stream);
  launch_spin(4ms, branch_stream);
  wait_for_stream(stream, branch_stream);
  captured.end_capture();
  for (int i = 0; i < 5; ++i) {
    launch_spin(5ms, stream);
    const async_timer timer{"graph", stream};
    captured.replay();
  }
  check_timed(get_region(snapshot(), "graph"), 5, 4ms, launch_latency_tolerance);
}

TEST_CASE("a failed check fails the async timer that it unwinds") {
  cudaStream_t stream = make_overlap_stream();
  const auto serve_request = [stream] {
    const async_timer timer{"request", stream};
    GPUTIME_LAUNCH(launch_invalid_kernel(stream));
  };
  CHECK_THROWS_AS(serve_request(), gputime::error);
  CHECK(get_region(snapshot(), "request").failed == 1);
}
