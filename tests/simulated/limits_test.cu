// Memory use and slowdown stay bounded, regardless of the run's length.
#include <gputime/profile.hpp>
#include <simulator/sim.hpp>
#include <support/library_settings.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "heap_usage.hpp"

using namespace std::chrono_literals;
using namespace test;
using gputime::limit;
using gputime::snapshot;
using gputime::untimed_cause;

namespace {

void check_only_limit(const gputime::profile& profile, limit exceeded, std::uint64_t value) {
  CHECK(profile.limits_passed == std::map<limit, std::uint64_t>{{exceeded, value}});
  CHECK(count_findings(profile, "limit") == 1);
}

/// Runs `work` `repetition_count` times. Checks that the event count and the heap barely grow after
/// the first repetition.
template <class Work>
void check_memory_is_bounded(int repetition_count, Work work) {
  work();
  const std::size_t event_count = sim::get_live_event_count();
  const std::int64_t initial_heap_bytes = get_heap_bytes();
  for (int i = 1; i < repetition_count; ++i) work();
  CHECK(sim::get_live_event_count() <= event_count + 256);
  CHECK(get_heap_bytes() - initial_heap_bytes < 65'536);
}

void nest_regions(int depth, cudaStream_t stream) {
  GPUTIME_REGION("level", stream);
  depth > 1 ? nest_regions(depth - 1, stream) : launch_spin(5ms, stream);
}

/// Returns the relative slowdown of a loop of short kernels caused by `region_count` regions under
/// an overhead budget of 1%.
double measure_slowdown_under_budget(std::size_t region_count) {
  set_budget(0.01);
  cudaStream_t stream = make_prewarmed_stream();
  std::vector<std::string> names(region_count);
  for (std::size_t i = 0; i < region_count; ++i) names[i] = std::to_string(i);

  constexpr std::size_t call_count = 100'000;
  const auto time_loop = [&](auto body) {
    const sim::time_point start = sim::now();
    for (std::size_t i = 0; i < call_count; ++i) body(i);
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
    return gputime::duration{sim::now() - start};
  };
  const auto instrumented_time =
      time_loop([&](std::size_t i) { launch_in_region(names[i % region_count], 10us, stream); });
  const gputime::profile profile = snapshot();
  CHECK(profile.regions.size() == region_count);
  for (const gputime::region& region : profile.regions) {
    CHECK(region.calls == call_count / region_count);
    CHECK(count_timed_calls(region) >= 10);
  }
  return instrumented_time / time_loop([&](std::size_t) { launch_spin(10us, stream); }) - 1;
}

}  // namespace

TEST_CASE("regions beyond the count limit are merged into one region") {
#ifdef __SANITIZE_THREAD__
  SKIP("This test is single-threaded, and slow under the thread sanitizer.");
#endif
  constexpr std::uint64_t max_regions = 200'000;
  for (std::uint64_t i = 0; i < max_regions + 50; ++i) GPUTIME_HOST_REGION(std::to_string(i));
  {
    GPUTIME_HOST_REGION("0");
  }
  const gputime::profile profile = snapshot();
  REQUIRE(profile.regions.size() == max_regions + 1);
  CHECK(profile.regions.front().calls == 2);
  CHECK(profile.regions.back().path == std::vector<std::string>{"(other regions)"});
  CHECK(profile.regions.back().calls == 50);
  check_only_limit(profile, limit::regions, max_regions);
  gputime::reset();  // Otherwise the report at exit would print every region.
}

TEST_CASE("the count limit is shared by all threads, and a reset frees the paths") {
#ifdef __SANITIZE_THREAD__
  SKIP("This test is slow under the thread sanitizer.");
#endif
  constexpr std::uint64_t regions_per_thread = 100'025;
  const auto run_regions = [](const std::string& prefix) {
    for (std::uint64_t i = 0; i < regions_per_thread; ++i) {
      GPUTIME_HOST_REGION(prefix + std::to_string(i));
    }
  };
  const std::int64_t initial_heap_bytes = get_heap_bytes();
  run_regions("a");
  std::thread{run_regions, "b"}.join();
  CHECK(get_region(snapshot(), "(other regions)").calls == 50);

  gputime::reset();
  CHECK(get_heap_bytes() - initial_heap_bytes < 1'000'000);
  run_regions("c");
  const gputime::profile profile = gputime::snapshot_and_reset();
  CHECK(profile.regions.size() == regions_per_thread);
  CHECK(profile.limits_passed.empty());
}

TEST_CASE("regions beyond the depth limit are counted in one region") {
  cudaStream_t stream = make_prewarmed_stream();
  launch_spin(5ms, stream);
  nest_regions(128 + 30, stream);
  run_steps("afterwards", stream);

  const gputime::profile profile = snapshot();
  std::string deepest_path = "level";
  for (int depth = 1; depth < 128; ++depth) deepest_path += "/level";
  check_timed(get_region(profile, deepest_path), 1, 5ms);
  check_untimed(get_region(profile, deepest_path + "/(deeper regions)"), 30,
                untimed_cause::too_deep);
  check_steps(profile, "afterwards");
  check_only_limit(profile, limit::depth, 128);
}

TEST_CASE("names are truncated at the length limit") {
  const std::string longest_name(1'024, 'x');
  const auto run_region = [](const std::string& name) { GPUTIME_HOST_REGION(name); };
  run_region(longest_name);
  CHECK(snapshot().limits_passed.empty());
  run_region(longest_name + "y");
  run_region(longest_name + std::string(1'000'000, 'z'));
  const gputime::profile profile = snapshot();
  CHECK(get_region(profile, longest_name).calls == 3);
  check_only_limit(profile, limit::name_length, 1'024);
}

TEST_CASE("when the GPU is far behind, the backlog is bounded and the overflow counted") {
  constexpr std::uint64_t max_backlog_events = 65'536;
  constexpr std::uint64_t call_count = 50'000;
  sim::get_device_config(0).timing.queue_depth = 4 * call_count;
  cudaStream_t stream = make_prewarmed_stream();
  const std::size_t pooled_event_count = sim::get_live_event_count();
  const std::uint64_t wait_count = sim::get_wait_count();
  launch_spin(100s, stream);
  for (std::uint64_t i = 0; i < call_count; ++i) {
    launch_in_region("backlogged", 10us, stream);
    sim::advance_host_time(2us);  // Without a gap, consecutive calls would share an event.
  }
  CHECK(sim::get_wait_count() == wait_count);
  CHECK(sim::get_live_event_count() <= pooled_event_count + max_backlog_events);

  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  run_steps("after the backlog", stream);
  const gputime::profile profile = snapshot();
  const gputime::region backlogged = get_region(profile, "backlogged");
  CHECK(backlogged.calls == call_count);
  CHECK(count_timed_calls(backlogged) + count_untimed_calls(backlogged, untimed_cause::backlog) ==
        call_count);
  CHECK(count_timed_calls(backlogged) <= max_backlog_events / 2);
  CHECK(count_timed_calls(backlogged) > max_backlog_events / 2 - 100);
  check_steps(profile, "after the backlog");
  check_only_limit(profile, limit::backlog, max_backlog_events);
}

TEST_CASE("short-lived threads keep their samples and leak no memory") {
  make_prewarmed_stream();
  check_memory_is_bounded(10, [] {
    for (int i = 0; i < 300; ++i) {
      std::thread{[] {
        GPUTIME_CHECK(cudaSetDevice(0));
        launch_in_region("worker", 20us, cudaStreamPerThread);
      }}.join();
    }
  });
  check_timed(get_region(snapshot(), "worker"), 3'000, 20us);
}

TEST_CASE("short-lived streams leak no memory") {
  make_prewarmed_stream();
  check_memory_is_bounded(10, [] {
    for (int i = 0; i < 1'000; ++i) {
      cudaStream_t stream = make_stream();
      launch_in_region("request", 20us, stream);
      // Half of the streams are destroyed through the driver, bypassing the linker wrapper.
      if (i % 2 == 0) GPUTIME_CHECK(cudaStreamDestroy(stream));
      if (i % 2 != 0) GPUTIME_CHECK(TEST_DRIVER(cuStreamDestroy)(stream));
    }
  });
  check_timed(get_region(snapshot(), "request"), 10'000, 20us);
}

TEST_CASE("a long run with no report uses bounded memory, even inside one region") {
  cudaStream_t stream = make_prewarmed_stream();
  {
    GPUTIME_REGION("run", stream);
    check_memory_is_bounded(10, [stream] {
      for (int i = 0; i < 5'000; ++i) launch_in_region("step", 10us, stream);
    });
  }
  const gputime::profile profile = snapshot();
  check_timed(get_region(profile, "run/step"), 50'000, 10us);
  check_timed(get_region(profile, "run"), 1, 50'000 * (10us + kernel_overhead + 1us));
}

TEST_CASE("a long run under CUPTI uses bounded memory, inside and outside regions") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  // Activity buffers are continually allocated and freed, so take the minimum of many samples.
  const auto measure_min_heap_bytes = [](auto launch) {
    std::int64_t min_bytes = INT64_MAX;
    for (int i = 1; i <= 10'000; ++i) {
      launch();
      if (i % 100 == 0 && i > 5'000) min_bytes = std::min(min_bytes, get_heap_bytes());
    }
    return min_bytes;
  };
  const auto check_heap_is_bounded = [&](auto launch) {
    // The logs keep the capacity that a late flush requires, so force a late flush before
    // measuring.
    std::atomic<bool>& flushes_blocked = sim::get_cupti_config().block_flushes;
    flushes_blocked = true;
    measure_min_heap_bytes(launch);
    flushes_blocked = false;

    const std::int64_t baseline_bytes = measure_min_heap_bytes(launch);
    for (int i = 0; i < 4; ++i) measure_min_heap_bytes(launch);
    // Two buffers, or 12 bytes per launch.
    CHECK(measure_min_heap_bytes(launch) - baseline_bytes < 600'000);
  };
  check_heap_is_bounded([stream] { launch_spin(10us, stream); });
  {
    GPUTIME_REGION("run", stream);
    check_heap_is_bounded([stream] { launch_in_region("step", 10us, stream); });
  }
  const gputime::profile profile = snapshot();
  check_timed(get_region(profile, outside_regions_name), 70'000, 10us);
  check_timed(get_region(profile, "run/step"), 70'000, 10us);
  check_timed(get_region(profile, "run"), 1, 70'000 * (10us + kernel_overhead + 1us));
}

TEST_CASE("CUPTI leaves a long-running kernel untimed rather than retain all later records") {
#ifdef __SANITIZE_THREAD__
  SKIP("This test is slow under the thread sanitizer.");
#endif
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  constexpr std::uint64_t node_count = 1'000;
  constexpr std::uint64_t replay_count = 540;
  captured_graph captured{stream};
  for (std::uint64_t i = 0; i < node_count; ++i) launch_spin(1us, stream);
  captured.end_capture();

  const std::int64_t initial_heap_bytes = get_heap_bytes();
  launch_in_region("long-running", 1h, make_stream());
  for (std::uint64_t i = 0; i < replay_count; ++i) {
    GPUTIME_REGION("replay", stream);
    captured.replay();
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  // A background thread checks the backlog periodically, in real time.
  constexpr std::int64_t max_heap_growth = 5'000'000;  // A tenth of the size of all the records.
  const auto deadline = std::chrono::system_clock::now() + 30s;
  while (get_heap_bytes() - initial_heap_bytes > max_heap_growth &&
         std::chrono::system_clock::now() < deadline) {
    std::this_thread::sleep_for(100ms);
  }
  REQUIRE(get_heap_bytes() - initial_heap_bytes <= max_heap_growth);

  const gputime::profile profile = snapshot();
  check_untimed(get_region(profile, "long-running"), 1, untimed_cause::backlog);
  const gputime::region replay_region = get_region(profile, "replay");
  CHECK(replay_region.calls == replay_count);
  // One replay may have been running during the forced flush.
  CHECK(count_timed_calls(replay_region) >= replay_count - 1);
}

TEST_CASE("under CUPTI, regions allocate only when their log has to grow") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  const auto count_allocations = [](auto launch) {
    const std::uint64_t initial_count = get_allocation_count();
    for (int i = 0; i < 10'000; ++i) launch();
    return get_allocation_count() - initial_count;
  };
  const auto launch_step = [stream] { launch_in_region("step", 10us, stream); };
  count_allocations(launch_step);
  // The simulated CUPTI allocates for each launch and each buffer, and the buffer count depends on
  // real time.
  CHECK(count_allocations(launch_step) <
        count_allocations([stream] { launch_spin(10us, stream); }) + 1'000);
}

TEST_CASE("a warm region allocates nothing") {
  cudaStream_t stream = make_prewarmed_stream();
  cudaStream_t extra_stream = make_stream();
  const auto run_loop = [&] {
    for (int i = 0; i < 3'000; ++i) {
      GPUTIME_HOST_REGION("a host region name too long for the small-string buffer");
      gputime::scoped_timer timer{"first phase", stream};
      timer.tag(i);
      launch_in_region("inner", 20us, stream);
      timer.next("second phase");
      launch_spin(20us, stream);
      wait_for_stream(extra_stream, stream);
      timer.also(extra_stream);
      launch_spin(10us, extra_stream);
    }
  };
  run_loop();
  // These also warm up a loop that starts on a full launch queue, whose host times differ.
  run_loop();
  run_loop();
  const std::uint64_t event_create_count = sim::get_call_count("cuEventCreate");
  const std::uint64_t initial_count = get_allocation_count();
  run_loop();
  // The simulator allocates the event of each wait_for_stream call.
  const std::uint64_t simulator_allocation_count = 3'000;
  CHECK(get_allocation_count() - initial_count == simulator_allocation_count);
  CHECK(sim::get_call_count("cuEventCreate") == event_create_count);
}

TEST_CASE("a budget bounds the slowdown from one hot region") {
  CHECK(measure_slowdown_under_budget(1) <= 0.01);
}

TEST_CASE("a budget bounds the slowdown from many hot regions together") {
  CHECK(measure_slowdown_under_budget(50) <= 0.01);
}
