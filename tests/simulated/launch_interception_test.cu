// Timing on an idle stream, using the launches that the linker wrappers intercept.
#include <gputime/gputime.hpp>

#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/library_settings.hpp>
#include <support/workload.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <cstddef>

using namespace std::chrono_literals;
using test::approx_duration;
using test::get_gpu_statistics;
using test::get_region;

// A wrapped function that calls another wrapped function, as happens in the static runtime under
// lld.
extern "C" {
cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
// NOLINTNEXTLINE(*-identifier*)
cudaError_t __wrap_cudaLaunchCooperativeKernel(const void*, dim3, dim3, void**, std::size_t,
                                               cudaStream_t);
}

namespace {

/// Launches a kernel between two periods of host work, and returns the kernel's true time.
sim::duration launch_between_host_work(sim::duration work_before, sim::duration kernel_time,
                                       sim::duration work_after, cudaStream_t stream = nullptr) {
  sim::advance_host_time(work_before);
  test::launch_spin(kernel_time, stream);
  const sim::duration true_time = sim::get_last_operation().get_duration();
  sim::advance_host_time(work_after);
  return true_time;
}

void check_accurate_or_upper_bound(gputime::duration measured, bool is_upper_bound,
                                   sim::duration true_time) {
  CHECK(measured > true_time - 300ns);
  if (!is_upper_bound) CHECK(measured < true_time + 300ns);
}

void check_accurate_or_upper_bound(const char* region_name, sim::duration true_time) {
  const auto statistics = get_gpu_statistics(gputime::snapshot(), region_name);
  check_accurate_or_upper_bound(statistics.median, statistics.upper_bound.median, true_time);
}

}  // namespace

TEST_CASE("brief host work around a launch gives an accurate time or an upper bound",
          "[launch-interception]") {
  test::select_clock(gputime::gpu_clock::automatic);
  REQUIRE(gputime::prewarm_current_device().ok());
  const sim::duration kernel_time = GENERATE(0us, 1us, 10us);
  const sim::duration work_before = GENERATE(0ns, 1'000ns, 2'000ns);
  const sim::duration work_after = GENERATE(0ns, 700ns, 1'500ns, 2'400ns);
  CAPTURE(kernel_time, work_before, work_after);
  gputime::reset();
  sim::duration true_time{};
  for (int i = 0; i < 10; ++i) {
    cudaDeviceSynchronize();
    GPUTIME_REGION("step");
    true_time = launch_between_host_work(work_before, kernel_time, work_after);
  }
  check_accurate_or_upper_bound("step", true_time);

  gputime::stopwatch stopwatch;
  launch_between_host_work(work_before, kernel_time, work_after);
  check_accurate_or_upper_bound(stopwatch.elapsed(), stopwatch.is_upper_bound(), true_time);
  if (kernel_time >= work_after) {
    CHECK(get_region(gputime::snapshot(), "step").bounded == 0);
    CHECK_FALSE(stopwatch.is_upper_bound());
  }
}

TEST_CASE("host work after a launch is corrected for without prewarming", "[launch-interception]") {
  sim::duration true_time{};
  for (int i = 0; i < 30; ++i) {
    cudaDeviceSynchronize();
    GPUTIME_REGION("step");
    true_time = launch_between_host_work(0us, 10us, 2us);
  }
  cudaDeviceSynchronize();
  CHECK(get_gpu_statistics(gputime::snapshot(), "step").median ==
        approx_duration{true_time, 300ns});
}

TEST_CASE("two fast submissions are not mistaken for one launch", "[launch-interception]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, 2));
  sim::get_device_config(0).timing.launch_cost = 2'600ns;  // Faster than during calibration.
  const auto check_followed_by_kernel = [](const char* name, const auto& submit_first) {
    sim::duration true_time{};
    for (int i = 0; i < 5; ++i) {
      cudaDeviceSynchronize();
      GPUTIME_REGION(name);
      submit_first();
      const sim::time_point start = sim::get_last_operation().start;
      test::launch_spin(10us);
      true_time = sim::get_last_operation().end - start;
    }
    CAPTURE(name);
    CHECK(get_gpu_statistics(gputime::snapshot(), name).median ==
          approx_duration{true_time, 300ns});
  };
  check_followed_by_kernel("kernel", [] { test::launch_spin(0us); });
  check_followed_by_kernel("memset", [&] { cudaMemsetAsync(memory, 0, 1); });
  check_followed_by_kernel("copy", [&] {
    cudaMemcpyAsync(static_cast<char*>(memory) + 1, memory, 1, cudaMemcpyDeviceToDevice);
  });
}

TEST_CASE("a stopwatch inside a region is not mistaken for host work", "[launch-interception]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  sim::duration true_time{};
  for (int i = 0; i < 10; ++i) {
    cudaDeviceSynchronize();
    GPUTIME_REGION("step");
    gputime::stopwatch stopwatch;
    true_time = launch_between_host_work(0us, 10us, 0us);
    stopwatch.stop();
  }
  check_accurate_or_upper_bound("step", true_time);
}

TEST_CASE("a kernel just before a timer does not cause an underestimate", "[launch-interception]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  sim::duration true_time{};
  for (int frame = 0; frame < 10; ++frame) {
    sim::advance_host_time(16ms);
    test::launch_spin(2us);
    GPUTIME_REGION("step");
    true_time = launch_between_host_work(2us, 10us, 1'500ns);
  }
  check_accurate_or_upper_bound("step", true_time);

  test::launch_spin(1us);
  gputime::stopwatch stopwatch;
  launch_between_host_work(1us, 10us, 2us);
  check_accurate_or_upper_bound(stopwatch.elapsed(), stopwatch.is_upper_bound(), true_time);
}

TEST_CASE("one launch in a region on two streams counts once", "[launch-interception]") {
  cudaStream_t stream = test::make_prewarmed_stream();
  cudaStream_t other_stream = test::make_stream();
  sim::duration true_time{};
  for (int i = 0; i < 10; ++i) {
    cudaDeviceSynchronize();
    gputime::scoped_timer timer{"step", stream};
    timer.also(other_stream);
    true_time = launch_between_host_work(0us, 10us, 0us, other_stream);
  }
  CHECK(get_gpu_statistics(gputime::snapshot(), "step").median ==
        approx_duration{true_time, 600ns});
}

TEST_CASE("a launch counts once however it is wrapped, and not if it fails",
          "[launch-interception]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  long long nanoseconds = 10'000;
  void* argument = &nanoseconds;
  for (int i = 0; i < 3; ++i) {
    cudaDeviceSynchronize();
    GPUTIME_REGION("nested wrappers");
    GPUTIME_CHECK(__wrap_cudaLaunchCooperativeKernel(
        reinterpret_cast<const void*>(test::spin_kernel), 1, 1, &argument, 0, nullptr));
  }
  const sim::duration true_time = sim::get_last_operation().get_duration();
  {
    GPUTIME_REGION("no kernel");
    cudaMemsetAsync(nullptr, 0, 1);
  }
  const gputime::profile profile = gputime::snapshot();
  CHECK(get_region(profile, "nested wrappers").anchored == 3);
  CHECK(get_gpu_statistics(profile, "nested wrappers").median == approx_duration{true_time, 300ns});
  CHECK(get_region(profile, "no kernel").anchored == 0);
}
