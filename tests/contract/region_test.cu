#include <gputime/gputime.hpp>

#include <support/assertions.hpp>
#include <support/child_process.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <array>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using test::approx_duration;
using test::contains_text;
using test::get_gpu_statistics;
using test::get_region;

namespace {

void prewarm_or_skip() {
  test::skip_without_gpu();
  REQUIRE(gputime::prewarm_current_device().ok());
}

void launch_timed_spins(std::string_view name, std::chrono::nanoseconds spin_duration,
                        int call_count = 1, cudaStream_t stream = nullptr) {
  for (int i = 0; i < call_count; ++i) test::launch_in_region(name, spin_duration, stream);
}

std::string format_region_paths(const gputime::profile& profile) {
  std::string text;
  for (const gputime::region& region : profile.regions) {
    for (const std::string& name : region.path) text += '/' + name;
    text += ' ';
  }
  return text;
}

template <int A, int B>
std::string make_counted_name(int& evaluation_count) {
  return std::to_string(A + B + ++evaluation_count);
}

std::string get_nvtx_log(const std::string& program_name, const std::string& mode) {
  return test::run_process({test::get_program_path(program_name)},
                           {"NVTX_INJECTION64_PATH=" + test::get_program_path("core_nvtx_log.so"),
                            "GPUTIME=" + mode})
      .standard_output;
}

}  // namespace

TEST_CASE("a kernel is attributed to its own region and not to the next blocking call",
          "[region]") {
  prewarm_or_skip();
  int* device_value = nullptr;
  int host_value = 0;
  GPUTIME_CHECK(cudaMalloc(&device_value, sizeof host_value));
  launch_timed_spins("launch", test::long_kernel_duration);
  {
    GPUTIME_REGION("copy");
    GPUTIME_CHECK(cudaMemcpy(&host_value, device_value, sizeof host_value, cudaMemcpyDeviceToHost));
  }
  const auto profile = gputime::snapshot();
  CHECK(get_gpu_statistics(profile, "launch").total ==
        approx_duration{test::long_kernel_duration, test::long_kernel_duration / 10});
  CHECK(get_gpu_statistics(profile, "copy").total < test::long_kernel_duration / 10);
  CHECK(get_region(profile, "launch").host.value().total < test::long_kernel_duration / 2);
  CHECK(get_region(profile, "copy").host.value().total > test::long_kernel_duration / 2);
}

TEST_CASE("a one-time cost is reported as the first call for any number of later calls",
          "[region]") {
  prewarm_or_skip();
  for (const int call_count : {10, 1'000}) {
    gputime::reset();
    launch_timed_spins("step", 100ms);
    launch_timed_spins("step", 200us, call_count - 1);
    const auto step = get_gpu_statistics(gputime::snapshot(), "step");
    CHECK(step.first.value() > 99ms);
    CHECK(step.median == approx_duration{200us, 10us});
    CHECK(step.mean < 2ms);
    CHECK(step.max < 50ms);
    CHECK(step.total == approx_duration{*step.first + (call_count - 1) * step.mean, 10us});
  }
}

TEST_CASE("without prewarming, CUDA initialization is excluded from the median", "[region]") {
  test::skip_without_gpu();
  launch_timed_spins("init", 1ms, 50);
  const auto init = get_region(gputime::snapshot(), "init");
  CHECK(init.calls == 50);
  if (test::is_cupti_selected()) {
    CHECK(test::count_timed_calls(init) == 50);
    CHECK(init.gpu.value().first.value() == approx_duration{1ms, 50us});
  } else {
    CHECK(init.untimed_by.at(gputime::untimed_cause::no_context) == 1);
  }
  CHECK(init.host.value().first.value() > 100 * init.host->median);
  CHECK(init.gpu.value().median == approx_duration{1ms, 50us});
}

TEST_CASE("regions nest by their run-time names and a parent covers its children", "[region]") {
  prewarm_or_skip();
  test::launch_spin(test::long_kernel_duration);
  for (int i = 0; i < 5; ++i) {
    GPUTIME_REGION("solve");
    std::string name = "level 1";
    {
      GPUTIME_REGION(name);
      name.back() = '2';  // The open region has its own copy of the name.
      launch_timed_spins("smooth", 1ms, 2);
    }
    launch_timed_spins(name, 4ms);
  }
  launch_timed_spins("smooth", 0us);

  const auto profile = gputime::snapshot();
  const std::string expected_paths =
      "/solve /solve/level 1 /solve/level 1/smooth /solve/level 2 /smooth ";
  CHECK(format_region_paths(profile) ==
        (test::is_cupti_selected() ? expected_paths + "/(outside regions) " : expected_paths));
  CHECK(get_region(profile, "solve/level 1/smooth").calls == 10);
  CHECK(get_gpu_statistics(profile, "solve/level 1/smooth").median == approx_duration{1ms, 50us});
  CHECK(get_gpu_statistics(profile, "solve/level 1").median == approx_duration{2ms, 100us});
  CHECK(get_gpu_statistics(profile, "solve").median == approx_duration{6ms, 300us});
  for (const gputime::region& region : profile.regions) {
    CHECK(region.bounded + region.failed + region.untimed == 0);
    CHECK_FALSE(region.overlaps);
  }
}

TEST_CASE("threads' calls merge into one region and do not nest in another thread's regions",
          "[region]") {
  prewarm_or_skip();
  {
    GPUTIME_HOST_REGION("main");
    std::array<std::thread, 4> threads;
    for (std::thread& thread : threads) {
      thread = std::thread{launch_timed_spins, "work", 500us, 50, test::make_stream()};
    }
    for (std::thread& thread : threads) thread.join();
  }
  const auto profile = gputime::snapshot();
  CHECK(profile.regions.size() == 2);
  CHECK(test::count_timed_calls(get_region(profile, "work")) == 200);
  CHECK(get_gpu_statistics(profile, "work").median == approx_duration{500us, 100us});
  CHECK(get_region(profile, "main").kind == gputime::region_kind::host);
  CHECK_FALSE(get_region(profile, "main").gpu.has_value());
}

TEST_CASE("a child on another stream is part of its parent", "[region]") {
  prewarm_or_skip();
  cudaStream_t inner_stream = test::make_stream();
  cudaStream_t outer_stream = test::make_stream();
  {
    GPUTIME_REGION("outer", outer_stream);
    test::launch_spin(100ms, outer_stream);
    launch_timed_spins("inner", 200ms, 1, inner_stream);
  }
  const auto profile = gputime::snapshot();
  CHECK(get_gpu_statistics(profile, "outer").total == approx_duration{200ms, 30ms});
  CHECK(get_gpu_statistics(profile, "outer/inner").total == approx_duration{200ms, 30ms});
  CHECK(get_region(profile, "outer/inner").overlaps != test::is_cupti_selected());
}

TEST_CASE("each device has its own region entry and is identified by its UUID", "[region]") {
  test::skip_without_gpu();
  REQUIRE(gputime::prewarm_all_devices().ok());
  const auto devices = gputime::devices();
  for (const auto& device : devices) {
    GPUTIME_CHECK(cudaSetDevice(device.ordinal));
    launch_timed_spins("work", (device.ordinal + 1) * 1ms, 9);
  }
  const auto profile = gputime::snapshot();
  REQUIRE(profile.devices.size() == devices.size());
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const int ordinal = devices[i].ordinal;
    CHECK(profile.devices[i].uuid == devices[i].uuid);
    CHECK(profile.devices[i].correction.has_value());
    CHECK(get_gpu_statistics(profile, "work", ordinal).median ==
          approx_duration{(ordinal + 1) * 1ms, 100us});
  }
}

TEST_CASE("stop ends the GPU time while the host time continues", "[region]") {
  prewarm_or_skip();
  test::launch_spin(test::long_kernel_duration);
  {
    gputime::scoped_timer timer{"step"};
    test::launch_spin(20ms);
    timer.stop();
    test::launch_spin(20ms);
    timer.stop();
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  const auto step = get_region(gputime::snapshot(), "step");
  CHECK(step.gpu.value().total == approx_duration{20ms, 2ms});
  CHECK(step.bounded == 0);
  CHECK(step.host.value().total > test::long_kernel_duration / 2);
}

TEST_CASE("a tag labels the slowest call and creates no region", "[region]") {
  prewarm_or_skip();
  int tag = 100;
  // The first call is excluded from the slowest calls.
  for (const auto spin_duration : {100ms, 1ms, 50ms, 1ms}) {
    gputime::scoped_timer timer{"step"};
    timer.tag(tag++);
    test::launch_spin(spin_duration);
  }
  const auto profile = gputime::snapshot();
  CHECK(format_region_paths(profile) == "/step ");
  CHECK(get_region(profile, "step").slowest_tag.value() == 102);
}

TEST_CASE("host work before a short kernel is never reported as exact GPU time", "[region]") {
  prewarm_or_skip();
  {
    GPUTIME_REGION("step");
    test::busy_wait(10ms);
    test::launch_spin(5us);
  }
  const auto profile = gputime::snapshot();
  if (profile.observed != "wrappers") {
    test::check_timed(get_region(profile, "step"), 1, 5us, test::launch_latency_tolerance);
    CHECK(get_region(profile, "step").bounded == 0);
    return;
  }
  CHECK(get_region(profile, "step").bounded == 1);
  CHECK(get_gpu_statistics(profile, "step").upper_bound.total);
  CHECK(get_gpu_statistics(profile, "step").total >= 5us);
  CHECK_THAT(Catch::Detail::stringify(profile),
             contains_text("≤") && contains_text("GPUTIME_CLOCK=cupti"));
}

TEST_CASE("a busy stream's calls are rarely bounded and no time is negative", "[region]") {
  prewarm_or_skip();
  test::launch_spin(test::long_kernel_duration);
  launch_timed_spins("busy", 100us, 2'000);
  for (int i = 0; i < 100; ++i) GPUTIME_REGION("empty and busy");
  GPUTIME_CHECK(cudaDeviceSynchronize());
  for (int i = 0; i < 100; ++i) GPUTIME_REGION("empty and idle");

  const auto profile = gputime::snapshot();
  CHECK(test::count_timed_calls(get_region(profile, "busy")) == 2'000);
  CHECK(get_region(profile, "busy").bounded < 20);
  CHECK_FALSE(get_gpu_statistics(profile, "busy").upper_bound.median);
  for (const char* name : {"empty and busy", "empty and idle"}) {
    CHECK(get_gpu_statistics(profile, name).min >= 0ns);
    CHECK(get_gpu_statistics(profile, name).median < 10us);
  }
}

TEST_CASE("an unchecked launch that always fails marks every call as failed", "[region]") {
  prewarm_or_skip();
  for (int i = 0; i < 1'000; ++i) {
    GPUTIME_REGION("failing");
    test::launch_invalid_kernel();
  }
  launch_timed_spins("successful", 1ms);

  const auto profile = gputime::snapshot();
  const auto failing = get_region(profile, "failing");
  CHECK(failing.calls == 1'000);
  CHECK(failing.failed == 1'000);
  CHECK_FALSE(failing.gpu.has_value());
  CHECK(failing.error == cudaGetErrorName(cudaGetLastError()));
  CHECK(test::count_timed_calls(get_region(profile, "successful")) == 1);
}

TEST_CASE("a failed check fails its region's call although it clears the error", "[region]") {
  prewarm_or_skip();
  const auto run_checked_step = [] {
    GPUTIME_REGION("step");
    GPUTIME_LAUNCH(test::launch_invalid_kernel());
  };
  const auto error = test::catch_error(run_checked_step);
  gputime::on_error([](const gputime::error&) {});
  run_checked_step();
  launch_timed_spins("step", 1ms);

  const auto step = get_region(gputime::snapshot(), "step");
  CHECK(step.calls == 3);
  CHECK(step.failed == 2);
  CHECK(step.error == error.name());
  CHECK(step.gpu.value().min > 900us);
}

TEST_CASE("regions preserve an earlier pending error and are still timed", "[region]") {
  prewarm_or_skip();
  test::leave_error_pending();
  launch_timed_spins("first", 1ms, 10);
  launch_timed_spins("second", 1ms, 10);

  const auto profile = gputime::snapshot();
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
  CHECK(test::count_findings(profile, "pending-error") == 1);
  for (const char* name : {"first", "second"}) {
    CHECK(test::count_timed_calls(get_region(profile, name)) == 10);
    CHECK(get_region(profile, name).calls_under_pending_error == 10);
    CHECK(get_region(profile, name).pending_error == "cudaErrorMemoryAllocation");
    CHECK(get_gpu_statistics(profile, name).median == approx_duration{1ms, 50us});
  }
}

TEST_CASE("stream 0 is the default stream of the caller's file, in either link order",
          "[region][events]") {
  test::skip_without_gpu();
  for (const char* name : {"streams_legacy_first", "streams_per_thread_first"}) {
    CHECK(test::run_process({test::get_program_path(name)}).standard_output ==
          "legacy file: region legacy, stopwatch legacy\n"
          "per-thread file: region per-thread, stopwatch per-thread\n");
  }
}

TEST_CASE("region macros evaluate once, accept commas, and work on one line or in an if",
          "[region]") {
  prewarm_or_skip();
  int evaluation_count = 0;
  for (const bool condition : {true, false}) {
    if (condition)
      GPUTIME_REGION(make_counted_name<10, 20>(evaluation_count), cudaStreamPerThread);
    else
      GPUTIME_HOST_REGION(make_counted_name<10, 20>(evaluation_count));
  }
  // clang-format off
  { GPUTIME_REGION("a"); GPUTIME_REGION("b"); }
  // clang-format on
  CHECK(evaluation_count == 2);
  CHECK(format_region_paths(gputime::snapshot()) == "/31 /32 /a /a/b ");
}

TEST_CASE("a snapshot waits only for closed regions, or for their CUPTI activity buffer",
          "[region]") {
  prewarm_or_skip();
  GPUTIME_REGION("open");
  launch_timed_spins("closed", 20ms);
  test::launch_spin(test::long_kernel_duration);
  const auto profile = gputime::snapshot();
  // CUPTI delivers the records of both kernels in one buffer.
  CHECK(test::is_stream_busy() != test::is_cupti_selected());
  CHECK(get_gpu_statistics(profile, "open/closed").total > 19ms);
  CHECK_FALSE(get_region(profile, "open").gpu.has_value());
}

TEST_CASE("reset discards closed calls even if they are still running", "[region]") {
  prewarm_or_skip();
  launch_timed_spins("warm-up", test::long_kernel_duration);
  {
    GPUTIME_REGION("open");
    launch_timed_spins("step", 10ms, 3);
    gputime::reset();
    launch_timed_spins("step", 10ms);
  }
  const auto profile = gputime::snapshot();
  CHECK(format_region_paths(profile) == "/open /open/step ");
  CHECK(get_region(profile, "open/step").calls == 1);
  CHECK(get_gpu_statistics(profile, "open").total == approx_duration{40ms, 4ms});
}

TEST_CASE("configure applies to the regions that begin after it", "[region]") {
  prewarm_or_skip();
  auto settings = gputime::current_settings();
  {
    GPUTIME_REGION("before");
    for (const auto mode : {gputime::mode::nvtx, gputime::mode::off}) {
      settings.regions = mode;
      gputime::configure(settings);
      launch_timed_spins("not recorded", 1ms);
    }
  }
  settings.regions = gputime::mode::on;
  gputime::configure(settings);
  launch_timed_spins("after", 1ms);

  const auto profile = gputime::snapshot();
  CHECK(format_region_paths(profile) == "/before /after ");
  CHECK(get_gpu_statistics(profile, "before").total > 1900us);

  settings.regions = gputime::mode::off;
  settings.output = {"profile.doc"};
  CHECK_THROWS_AS(gputime::configure(settings), gputime::error);
  CHECK(gputime::current_settings().regions == gputime::mode::on);
}

TEST_CASE("at exit the table is written to stderr or to the GPUTIME_OUTPUT destinations",
          "[region]") {
  test::skip_without_gpu();
  const auto default_output = test::run_process({test::get_program_path("core_loop")});
  CHECK(default_output.exit_status == 0);
  CHECK(default_output.standard_output == "finished\n");
  CHECK_THAT(default_output.standard_error,
             contains_text(test::is_cupti_selected() ? "cupti clock" : "events on ") &&
                 contains_text("\nsolve") && contains_text("\n  step") && !contains_text("\x1b"));

  const gputime::support::temporary_directory directory;
  const std::string file = directory.path() / "run.json";
  const auto redirected =
      test::run_process({test::get_program_path("core_loop")}, {"GPUTIME_OUTPUT=stdout," + file});
  CHECK(redirected.standard_error.empty());
  CHECK_THAT(redirected.standard_output,
             Catch::Matchers::StartsWith("finished\n") && contains_text("\n  step"));
  CHECK(test::count_timed_calls(get_region(test::read_profile(file), "solve/step")) == 2);
}

TEST_CASE("GPUTIME=off and GPUTIME=nvtx report nothing and keep checks enabled", "[region]") {
  test::skip_without_gpu();
  for (const char* setting : {"GPUTIME=off", "GPUTIME=nvtx"}) {
    const auto result =
        test::run_process({test::get_program_path("core_loop"), "bad-launch"}, {setting});
    CHECK(result.exit_status == 1);
    CHECK_THAT(result.standard_error, contains_text("This launch failed") &&
                                          !contains_text("solve") && !contains_text("clock"));
  }
}

TEST_CASE("regions emit NVTX ranges that nest with the program's own", "[region]") {
  test::skip_without_gpu();
  const std::string ranges =
      "gputime: push solve\n"
      "gputime: push step\ngputime: mark 7\ngputime: pop\n"
      "gputime: push step\ngputime: mark 8\ngputime: pop\n"
      "gputime: pop\n";
  CHECK(get_nvtx_log("core_loop", "on") == "push own\n" + ranges + "pop\nfinished\n");
  CHECK(get_nvtx_log("core_loop", "nvtx") == "push own\n" + ranges + "pop\nfinished\n");
  CHECK(get_nvtx_log("core_loop", "off") == "push own\npop\nfinished\n");
  CHECK_THAT(get_nvtx_log("streams_legacy_first", "on"),
             contains_text("push own\ngputime: push probe\n"));
}
