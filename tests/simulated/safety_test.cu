// Tests that need several devices, a failing driver, a week of run time or the simulator's true
// times.
#include <gputime/profile.hpp>
#include <gputime/stopwatch.hpp>
#include <simulator/sim.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <future>
#include <vector>

using namespace std::chrono_literals;
using namespace test;
using gputime::scoped_timer;
using gputime::snapshot;
using gputime::untimed_cause;

namespace {

/// Checks that every call of `region` has an exact time, and that their mean is `true_time` within
/// the calibration error.
void check_exact(const gputime::region& region, gputime::duration true_time) {
  CAPTURE(region.path, to_microseconds(true_time));
  CHECK(count_timed_calls(region) == region.calls);
  CHECK(region.bounded == 0);
  REQUIRE(region.gpu);
  const gputime::duration mean = region.gpu->total / static_cast<double>(region.calls);
  CHECK(std::abs(to_microseconds(mean - true_time)) < 0.2);
}

}  // namespace

TEST_CASE("times are as precise after a week as at the start") {
  cudaStream_t stream = make_prewarmed_stream();
  for (const char* name : {"at the start", "after a week"}) {
    launch_spin(1ms, stream);
    for (int i = 0; i < 100; ++i) launch_in_region(name, 5us, stream);
    launch_in_region("on an idle stream", 5us, make_stream());
    sim::advance_host_time(7 * 24h);
  }
  const gputime::profile profile = snapshot();
  check_exact(get_region(profile, "at the start"), 5us + kernel_overhead);
  check_exact(get_region(profile, "after a week"), 5us + kernel_overhead);
  check_exact(get_region(profile, "on an idle stream"), 5us + kernel_overhead);
}

TEST_CASE("a negative elapsed time or a failed event call is excluded from the statistics") {
  cudaStream_t stream = make_prewarmed_stream();
  const auto set_failure = [](const char* function_name, bool should_fail) {
    sim::fail_next_calls(function_name, CUDA_ERROR_OUT_OF_MEMORY, should_fail ? 1'000 : 0);
  };
  run_steps("step", stream);
  snapshot();

  sim::negate_next_elapsed_time(1'000);
  launch_in_region("step", 1ms, stream);
  snapshot();
  sim::negate_next_elapsed_time(0);

  set_failure("cuEventRecord", true);
  launch_in_region("step", 1ms, stream);
  set_failure("cuEventRecord", false);
  {
    GPUTIME_REGION("step", stream);
    launch_spin(1ms, stream);
    set_failure("cuEventRecord", true);
  }
  set_failure("cuEventRecord", false);
  run_steps("step", stream);

  GPUTIME_CHECK(cudaSetDevice(1));  // This device's event pool is empty.
  set_failure("cuEventCreate", true);
  launch_in_region("no events", 1ms, nullptr);
  set_failure("cuEventCreate", false);
  CHECK(cudaPeekAtLastError() == cudaSuccess);

  const gputime::profile profile = snapshot();
  const gputime::region region = get_region(profile, "step");
  CHECK(region.calls == 9);
  CHECK(count_timed_calls(region) == 6);
  CHECK(count_untimed_calls(region, untimed_cause::unreadable) == 3);
  REQUIRE(region.gpu);
  CHECK(to_microseconds(region.gpu->min) > 990);
  check_untimed(get_region(profile, "no events"), 1, untimed_cause::unreadable);
}

TEST_CASE("a busy exclusive device does not keep the others from being timed") {
  sim::get_machine_config().device_count = 3;
  sim::get_device_config(1).context_creation_error = cudaErrorDevicesUnavailable;
  const gputime::prewarm_report report = gputime::prewarm_all_devices();
  for (const gputime::prewarmed_device& device : report.devices) {
    CHECK(device.ready == (device.device != 1));
  }
  GPUTIME_CHECK(cudaSetDevice(2));
  run_steps("step", nullptr);
  check_timed(get_region(snapshot(), "step", 2), 3, 1ms);
}

TEST_CASE("a rank that uses one device creates no other context, whichever thread reports") {
  setenv("LOCAL_RANK", "3", 1);
  {
    GPUTIME_REGION("before the device is chosen");
    GPUTIME_CHECK(cudaSetDevice(gputime::prewarm_local_rank_device().devices.at(0).device));
  }
  enqueue_steps("step", make_stream());
  const gputime::profile profile = std::async(std::launch::async, snapshot).get();
  CHECK(sim::get_devices_with_context() == std::vector{3});
  check_untimed(get_region(profile, "before the device is chosen"), 1, untimed_cause::no_context);
  check_timed(get_region(profile, "step", 3), 3, 1ms);

  GPUTIME_CHECK(cudaDeviceReset());
  {
    GPUTIME_REGION("after the reset");
  }
  snapshot();
  CHECK(sim::get_devices_with_context().empty());
}

TEST_CASE("a region is attributed to the device on which it began") {
  REQUIRE(gputime::prewarm_devices({0, 1}).ok());
  GPUTIME_CHECK(cudaSetDevice(0));
  CUcontext selected_context = nullptr;
  {
    GPUTIME_REGION("device changed", make_stream());
    GPUTIME_CHECK(cudaSetDevice(1));
    selected_context = get_current_context();
  }
  CHECK(get_current_context() == selected_context);
  cudaStream_t second_device_stream = make_stream();
  GPUTIME_CHECK(cudaSetDevice(0));
  {
    scoped_timer timer{"two devices"};
    launch_spin(1ms);
    timer.also(second_device_stream);
  }
  const gputime::profile profile = snapshot();
  CHECK(count_timed_calls(get_region(profile, "device changed", 0)) == 1);
  check_untimed(get_region(profile, "two devices"), 1, untimed_cause::moved);
}

TEST_CASE("a fault or a reset on one device does not affect calls on the others") {
  REQUIRE(gputime::prewarm_devices({0, 1, 2}).ok());
  for (int device = 0; device < 3; ++device) {
    GPUTIME_CHECK(cudaSetDevice(device));
    enqueue_steps("step", nullptr);
    if (device == 1) launch_faulting_kernel();
  }
  GPUTIME_CHECK(cudaDeviceReset());
  GPUTIME_CHECK(cudaSetDevice(1));
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);

  const gputime::profile profile = snapshot();
  check_timed(get_region(profile, "step", 0), 3, 1ms);
  check_timed(get_region(profile, "step", 2), 3, 1ms);
  const gputime::region faulted = get_region(profile, "step", 1);
  CHECK(count_timed_calls(faulted) + count_untimed_calls(faulted, untimed_cause::fault) == 3);
}

TEST_CASE("an extra stream counts from its first operation to its last, if it has any") {
  cudaStream_t stream = make_prewarmed_stream();
  cudaStream_t extra_stream = make_stream();
  gputime::duration true_time{};
  launch_spin(2ms, stream);
  launch_spin(1ms, extra_stream);
  {
    scoped_timer timer{"two streams", stream};
    launch_spin(30us, stream);
    const sim::time_point end = sim::get_last_operation().end;
    timer.also(extra_stream);
    launch_spin(20us, extra_stream);
    true_time = end - sim::get_last_operation().start;
  }
  {
    scoped_timer timer{"one left idle", stream};
    launch_spin(30us, stream);
    timer.also(make_stream());
  }
  const gputime::profile profile = snapshot();
  check_exact(get_region(profile, "two streams"), true_time);
  check_exact(get_region(profile, "one left idle"), 30us + kernel_overhead);
}

TEST_CASE("consecutive phases share one event") {
  cudaStream_t stream = make_prewarmed_stream();
  launch_spin(10ms, stream);
  constexpr std::uint64_t iteration_count = 100;
  const std::uint64_t initial_record_count = sim::get_call_count("cuEventRecord");
  for (std::uint64_t i = 0; i < iteration_count; ++i) {
    scoped_timer timer{"first", stream};
    launch_spin(5us, stream);
    timer.next("second");
    launch_spin(9us, stream);
    timer.next("third");
    launch_spin(2us, stream);
  }
  // A few additional events may synchronize the GPU clock with the host clock.
  CHECK(sim::get_call_count("cuEventRecord") - initial_record_count < 4 * iteration_count + 10);
  const gputime::profile profile = snapshot();
  check_exact(get_region(profile, "first"), 5us + kernel_overhead);
  check_exact(get_region(profile, "second"), 9us + kernel_overhead);
  check_exact(get_region(profile, "third"), 2us + kernel_overhead);
}

TEST_CASE("graph replays are exact with a different node gap, and all counted at any rate") {
  sim::get_device_config(0).timing.graph_gap = 900ns;
  cudaStream_t stream = make_graph_timing_stream();
  captured_graph captured{stream};
  launch_in_region("step", 3us, stream);
  captured.end_capture();
  const std::uint64_t wait_count = sim::get_wait_count();
  captured.replay(1'000);
  CHECK(sim::get_wait_count() == wait_count);
  check_exact(get_region(snapshot(), "step"), 3us + kernel_overhead);

  captured.replay(49'000);
  const gputime::region region = get_region(snapshot(), "step");
  CHECK(region.calls == 50'000);
  CHECK(region.untimed == count_untimed_calls(region, untimed_cause::backlog));
}

TEST_CASE("counts stay exact while other threads report and capture") {
  cudaStream_t stream = make_prewarmed_stream();
  constexpr std::uint64_t call_count = 2'000;
  std::atomic<int> active_worker_count{4};
  std::vector<std::future<void>> workers;
  workers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    workers.push_back(
        std::async(std::launch::async, [&active_worker_count, worker_stream = make_stream()] {
          for (std::uint64_t call = 0; call < call_count; ++call) {
            launch_in_region("step", 20us, worker_stream);
          }
          --active_worker_count;
        }));
  }
  do {
    captured_graph captured{stream};
    launch_spin(1us, stream);
    snapshot();
    captured.end_capture();
  } while (active_worker_count > 0);
  for (auto& worker : workers) worker.get();
  check_timed(get_region(snapshot(), "step"), 4 * call_count, 20us);
}

TEST_CASE("without prewarming, empty segments are still distinguished from GPU work") {
  cudaStream_t stream = make_stream();
  cudaStream_t busy_stream = make_stream();
  launch_spin(1us, stream);
  launch_spin(50ms, busy_stream);
  {
    gputime::scoped_timer timer{"one stream's work", stream};
    timer.also(busy_stream);
    launch_spin(1ms, stream);
  }
  launch_spin(5ms, stream);
  {
    GPUTIME_REGION("parent", stream);
    for (int i = 0; i < 100; ++i) {
      sim::advance_host_time(2us);
      launch_in_region("child", 10us, stream);
    }
  }
  GPUTIME_CHECK(cudaDeviceSynchronize());
  const gputime::profile profile = snapshot();
  CHECK(to_microseconds(get_region(profile, "one stream's work").gpu->total) < 1'020);
  check_timed(get_region(profile, "parent"), 1, 100 * (10us + kernel_overhead + 1us));
}

TEST_CASE("the overhead of stopwatches inside a region is excluded from its time") {
  cudaStream_t stream = make_prewarmed_stream();
  launch_spin(5ms, stream);
  {
    GPUTIME_REGION("parent", stream);
    for (int i = 0; i < 100; ++i) {
      gputime::stopwatch stopwatch{stream};
      launch_spin(10us, stream);
      stopwatch.stop();
    }
  }
  check_timed(get_region(snapshot(), "parent"), 1, 100 * (10us + kernel_overhead + 1us));
}

TEST_CASE("a failed launch is never a sample, whether or not its error is cleared") {
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 4; ++i) {
    GPUTIME_REGION("cleared", stream);
    launch_invalid_kernel(stream);
    CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  }
  launch_invalid_kernel(stream);
  {
    GPUTIME_REGION("clears an old one", stream);
    cudaGetLastError();
    launch_spin(1ms, stream);
  }
  const gputime::profile profile = snapshot();
  CHECK(get_region(profile, "cleared").failed == 4);
  check_timed(get_region(profile, "clears an old one"), 1, 1ms);

  for (int i = 0; i < 3; ++i) {
    gputime::stopwatch stopwatch{stream};
    launch_invalid_kernel(stream);
    CHECK_THROWS_AS(stopwatch.elapsed(), gputime::error);
  }
}

TEST_CASE("after a reset the current device is still the one to prewarm or reset") {
  cudaStream_t first_device_stream = make_prewarmed_stream();
  GPUTIME_CHECK(cudaSetDevice(1));
  GPUTIME_CHECK(cudaDeviceReset());
  GPUTIME_CHECK(cudaDeviceReset());
  CHECK(gputime::prewarm_current_device().devices.at(0).device == 1);
  GPUTIME_CHECK(cudaSetDevice(0));
  run_steps("untouched", first_device_stream);
  check_steps(snapshot(), "untouched");
}

TEST_CASE("timers that overlap without nesting do not grow the region tree without bound") {
  cudaStream_t stream = make_prewarmed_stream();
  std::unique_ptr<gputime::scoped_timer> timer;
  for (int i = 0; i < 1'000; ++i) timer = std::make_unique<gputime::scoped_timer>("frame", stream);
  timer.reset();
  {
    gputime::scoped_timer phases{"a", stream};
    GPUTIME_REGION("x", stream);
    phases.next("b");
  }
  const gputime::profile profile = snapshot();
  CHECK(count_timed_calls(get_region(profile, "frame")) == 1'000);
  CHECK(profile.regions.size() == 4);
  CHECK(get_region(profile, "b").calls == 1);
}

TEST_CASE("a budget times long regions without prewarming, and after a reset of the profile") {
  set_budget(0.01);
  cudaStream_t stream = make_stream();
  for (int i = 0; i < 2'000; ++i) launch_in_region("long", 10ms, stream);
  for (int i = 0; i < 5'000; ++i) launch_in_region("grows", 5us, stream);
  CHECK(count_timed_calls(get_region(snapshot(), "long")) == 2'000);

  gputime::reset();
  for (int i = 0; i < 20; ++i) launch_in_region("grows", 100ms, stream);
  CHECK(count_timed_calls(get_region(snapshot(), "grows")) == 20);
}

TEST_CASE("a new thread that selects another device inside its region is counted there") {
  make_prewarmed_stream();
  std::thread{[] {
    GPUTIME_REGION("build");
    GPUTIME_CHECK(cudaSetDevice(3));
    launch_spin(1ms);
  }}.join();
  const gputime::region build_region = get_region(snapshot(), "build", 3);
  check_untimed(build_region, 1, untimed_cause::no_context);
  CHECK(build_region.cuda_started == gputime::cuda_startup::context);
}
