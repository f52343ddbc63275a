// Compares reported times with the simulator's true times, which equal what CUPTI would report.
#include <gputime/gputime.hpp>

#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/kernels.cuh>

#include <map>
#include <random>
#include <string>

using namespace std::chrono_literals;
using test::approx_duration;
using test::get_gpu_statistics;
using test::get_region;

namespace {

void add_jitter() {
  for (const int device : {0, 1}) sim::get_device_config(device).timing.jitter = 150ns;
}

/// Runs `call_count` back-to-back calls of region `name`, and returns the true time of one call.
sim::duration run_queued_calls(std::string_view name, sim::duration kernel_time, int call_count) {
  sim::duration true_time{};
  for (int i = 0; i < call_count; ++i) {
    GPUTIME_REGION(name);
    test::launch_spin(kernel_time);
    true_time = sim::get_last_operation().get_duration();
  }
  return true_time;
}

void run_idle_stream_calls(std::string_view name, sim::duration kernel_time, int call_count) {
  for (int i = 0; i < call_count; ++i) {
    cudaDeviceSynchronize();
    run_queued_calls(name, kernel_time, 1);
  }
}

/// Launches a long kernel, so that even empty kernels launched after it wait in the queue.
void keep_stream_busy() { test::launch_spin(10ms); }

/// Returns the time from the start of the first of 100 kernels to the end of the last, with no
/// timers.
sim::duration measure_uninstrumented_loop(sim::duration kernel_time) {
  keep_stream_busy();
  test::launch_spin(kernel_time);
  const sim::time_point start = sim::get_last_operation().start;
  for (int i = 1; i < 100; ++i) test::launch_spin(kernel_time);
  return sim::get_last_operation().end - start;
}

void run_nested_regions(int call_count) {
  keep_stream_busy();
  for (int i = 0; i < call_count; ++i) {
    GPUTIME_REGION("parent");
    run_queued_calls("child", 10us, 100);
  }
}

void check_medians_independent_of_prewarming(int call_count) {
  add_jitter();
  REQUIRE(gputime::prewarm_devices({0}).ok());
  for (const int device : {0, 1}) {
    GPUTIME_CHECK(cudaSetDevice(device));
    run_queued_calls("busy", 10us, call_count);
    run_idle_stream_calls("idle", 10us, call_count / 10);
    run_nested_regions(call_count / 1'000 + 4);
  }
  GPUTIME_CHECK(cudaDeviceSynchronize());
  const auto profile = gputime::snapshot();
  INFO(profile);
  for (const char* path : {"busy", "idle", "parent/child", "parent"}) {
    CAPTURE(path);
    const gputime::duration prewarmed_median = get_gpu_statistics(profile, path, 0).median;
    CHECK(get_gpu_statistics(profile, path, 1).median ==
          approx_duration{prewarmed_median, prewarmed_median / 50});
    CHECK_FALSE(get_gpu_statistics(profile, path, 1).upper_bound.median);
    CHECK(get_region(profile, path, 1).untimed == 0);
  }
}

}  // namespace

TEST_CASE("medians are accurate on busy and on idle streams", "[accuracy]") {
  add_jitter();
  REQUIRE(gputime::prewarm_current_device().ok());
  for (const sim::duration kernel_time : {0us, 1us, 5us, 20us}) {
    CAPTURE(kernel_time);
    gputime::reset();
    keep_stream_busy();
    const sim::duration true_time = run_queued_calls("busy", kernel_time, 300);
    run_idle_stream_calls("idle", kernel_time, 300);

    const auto profile = gputime::snapshot();
    CHECK(get_gpu_statistics(profile, "busy").median == approx_duration{true_time, 200ns});
    CHECK(get_gpu_statistics(profile, "idle").median == approx_duration{true_time, 300ns});
    CHECK(get_region(profile, "busy").bounded < 3);
    CHECK(get_region(profile, "idle").bounded < 3);
  }
}

TEST_CASE("the mean of long kernels is accurate to 0.01%", "[accuracy]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  for (const sim::duration kernel_time : {2ms, 100ms, 10'000ms}) {
    gputime::reset();
    const sim::duration true_time = run_queued_calls("long", kernel_time, 5);
    const auto statistics = get_gpu_statistics(gputime::snapshot(), "long");
    CHECK(statistics.mean == approx_duration{true_time, true_time / 10'000});
    CHECK(statistics.median == approx_duration{true_time, true_time / 200});
  }
}

TEST_CASE("a parent's time excludes the overhead of its children's timers", "[accuracy]") {
  add_jitter();
  REQUIRE(gputime::prewarm_current_device().ok());
  const sim::duration true_time = measure_uninstrumented_loop(10us);
  run_nested_regions(5);
  const auto profile = gputime::snapshot();
  CHECK(get_gpu_statistics(profile, "parent").median ==
        approx_duration{true_time, true_time / 100});
  CHECK(get_region(profile, "parent").bounded == 0);
}

TEST_CASE("medians are the same without prewarming", "[accuracy]") {
  check_medians_independent_of_prewarming(200);
}

TEST_CASE("medians are the same without prewarming after 100000 calls", "[accuracy]") {
  check_medians_independent_of_prewarming(100'000);
}

TEST_CASE("with random host delays, each time is accurate or a valid upper bound", "[accuracy]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  std::mt19937 rng{1};
  const auto generate_duration = [&rng] {
    return rng() % 2 == 0 ? sim::duration{} : sim::duration{rng() % (1U << rng() % 19)};
  };

  std::map<std::string, sim::duration> true_times;
  std::map<std::string, sim::duration> event_costs;
  for (int i = 0; i < 300; ++i) {
    cudaDeviceSynchronize();
    if (rng() % 2 == 0) test::launch_spin(generate_duration());
    const std::string name = std::to_string(i);
    GPUTIME_REGION(name);
    sim::advance_host_time(generate_duration());
    test::launch_spin(generate_duration());
    const sim::time_point start = sim::get_last_operation().start;
    const bool has_second_launch = rng() % 4 == 0;
    if (has_second_launch) test::launch_spin(generate_duration());
    true_times[name] = sim::get_last_operation().end - start;
    // A first call has an event after each launch, which the program itself would not have.
    event_costs[name] = has_second_launch ? 2us : 0us;
    sim::advance_host_time(generate_duration());
    if (rng() % 4 == 0) cudaDeviceSynchronize();
  }

  const auto profile = gputime::snapshot();
  std::size_t bounded_count = 0;
  for (const gputime::region& region : profile.regions) {
    const sim::duration true_time = true_times.at(region.path.back());
    CAPTURE(region.path, region.bounded);
    bounded_count += region.bounded;
    if (region.bounded == 1) {
      CHECK(region.gpu.value().total >= true_time - event_costs.at(region.path.back()) -
                                            2 * sim::get_device_config(0).timing.clock_resolution);
    } else {
      // A host delay as short as a launch is indistinguishable from a launch, and a negligible
      // delay from none.
      CHECK(region.gpu.value().total ==
            approx_duration{true_time,
                            sim::get_device_config(0).timing.launch_cost + true_time / 200});
    }
  }
  CHECK(bounded_count > 30);
  CHECK(bounded_count < 270);
}

TEST_CASE("one upper-bound call flags only the statistics that it affects", "[accuracy]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  run_idle_stream_calls("step", 10us, 200);
  cudaDeviceSynchronize();
  {
    GPUTIME_REGION("step");
    sim::advance_host_time(10ms);
    test::launch_spin(10us);
  }
  const auto step_region = get_region(gputime::snapshot(), "step");
  CHECK(step_region.bounded == 1);
  const auto upper_bound_flags = step_region.gpu.value().upper_bound;
  CHECK(upper_bound_flags.total);
  CHECK(upper_bound_flags.mean);
  CHECK(upper_bound_flags.max);
  CHECK_FALSE(upper_bound_flags.first);
  CHECK_FALSE(upper_bound_flags.median);
  CHECK_FALSE(upper_bound_flags.p95);
}

TEST_CASE("a device that cannot be calibrated gives upper bounds", "[accuracy]") {
  sim::fail_next_calls("cuLaunchHostFunc", CUDA_ERROR_NOT_SUPPORTED, 1'000);
  const auto status = gputime::prewarm_current_device().devices.at(0);
  CHECK(status.ready);
  CHECK_FALSE(status.calibrated);
  CHECK_THAT(status.problem, test::contains_text("upper bounds"));

  keep_stream_busy();
  const sim::duration true_time = run_queued_calls("step", 10us, 20);
  gputime::stopwatch stopwatch;
  test::launch_spin(10us);
  CHECK(stopwatch.is_upper_bound());
  CHECK(stopwatch.elapsed() >= true_time);

  const auto profile = gputime::snapshot();
  CHECK_FALSE(profile.devices.at(0).correction.has_value());
  CHECK(get_region(profile, "step").bounded == 20);
  CHECK(get_gpu_statistics(profile, "step").upper_bound.median);
  CHECK(get_gpu_statistics(profile, "step").min >= true_time);
}

TEST_CASE("a stopwatch is accurate on busy and idle streams and reuses its events", "[accuracy]") {
  static_cast<void>(gputime::stopwatch{}.elapsed());  // Calibrates: nothing was prewarmed.
  test::launch_spin(0us);
  cudaDeviceSynchronize();
  const std::size_t event_count = sim::get_live_event_count();
  for (int i = 0; i < 500; ++i) {
    if (i % 2 == 1) keep_stream_busy();
    gputime::stopwatch stopwatch;
    test::launch_spin(10us);
    const sim::duration true_time = sim::get_last_operation().get_duration();
    REQUIRE(stopwatch.elapsed() == approx_duration{true_time, 200ns});
    REQUIRE_FALSE(stopwatch.is_upper_bound());
  }
  CHECK(sim::get_live_event_count() == event_count);
}

TEST_CASE("regions neither wait for the GPU nor create events once prewarmed", "[accuracy]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  const auto wait_count = sim::get_wait_count();
  const auto event_count = sim::get_live_event_count();
  keep_stream_busy();
  run_queued_calls("step", 10us, 100);
  CHECK(sim::get_wait_count() == wait_count);
  CHECK(sim::get_live_event_count() == event_count);
}

TEST_CASE("host regions and regions that are not timed make no CUDA call", "[accuracy]") {
  {
    GPUTIME_HOST_REGION("read input");
    sim::advance_host_time(3ms);
  }
  auto settings = gputime::current_settings();
  for (const auto mode : {gputime::mode::nvtx, gputime::mode::off}) {
    settings.regions = mode;
    gputime::configure(settings);
    GPUTIME_REGION("step");
  }
  CHECK(sim::get_total_call_count() == 0);

  const auto input_region = get_region(gputime::snapshot(), "read input");
  CHECK(input_region.host.value().total == approx_duration{3ms, 1us});
  CHECK_FALSE(input_region.device.has_value());
  CHECK(sim::get_devices_with_context().empty());
}
