// Findings that must also be reported correctly on a real GPU with a noisy host.
#include <gputime/device.hpp>
#include <support/finding_assertions.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <cstdlib>
#include <thread>

using namespace std::chrono_literals;
using namespace test;
using gputime::snapshot;

TEST_CASE("devices() returns every property without creating a context", "[findings][events]") {
  skip_without_gpu();
  const auto devices = gputime::devices();
  REQUIRE_FALSE(devices.empty());
  const gputime::device_info& first = devices.front();
  INFO(first);
  CHECK(first.clock_hz > 1e8);
  CHECK(first.peak_bandwidth > 1e9);
  CHECK(first.l2_bytes > 0);
  CHECK(first.runtime_version == gputime::detail::format_cuda_version(CUDART_VERSION));
  CHECK(first.driver_version != "unknown");
  unsigned flags = 0;
  int is_context_active = 1;
  TEST_DRIVER(cuDevicePrimaryCtxGetState)(0, &flags, &is_context_active);
  CHECK(is_context_active == 0);
}

TEST_CASE("a region that makes the first CUDA call is a cold start", "[findings]") {
  skip_without_gpu();
  {
    GPUTIME_REGION("library");
    GPUTIME_REGION("init");
    GPUTIME_CHECK(cudaFree(nullptr));
  }
  run_steps("step", nullptr);
  const auto profile = snapshot();
  CHECK_THAT(describe_finding(profile, "cold-start"),
             contains_text("library/init: CUDA started its driver"));
  check_no_finding(profile, "no-gpu");
}

TEST_CASE("failed launches are one finding, on the deepest region", "[findings]") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 10; ++i) {
    GPUTIME_REGION("outer", stream);
    GPUTIME_REGION("inner", stream);
    launch_invalid_kernel(stream);
  }
  const auto profile = snapshot();
  CHECK_THAT(describe_finding(profile, "failed-launch"),
             contains_text("outer/inner: 10 of 10 calls failed"));
  CHECK(count_findings(profile, "failed-launch") == 1);
}

TEST_CASE("a timer on the wrong stream still has the time of its work", "[findings]") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 100; ++i) {
    launch_in_region("matching", 100us, stream);
    GPUTIME_REGION("mismatched");
    launch_spin(100us, stream);
  }
  const auto profile = snapshot();
  check_timed(get_region(profile, "mismatched"), 100, 100us);
  check_no_finding(profile, "empty-region");
  check_no_finding(profile, "legacy-stream");
}

TEST_CASE("legacy-stream events between a blocking stream's regions are reported", "[findings]") {
  skip_without_gpu();
  make_prewarmed_stream();
  cudaStream_t blocking_stream = make_stream(cudaStreamDefault);
  for (int i = 0; i < 10; ++i) {
    launch_in_region("copy", 100us, blocking_stream);
    launch_in_region("compute", 100us, nullptr);
  }
  // The CUPTI backend records no CUDA events.
  if (is_cupti_selected()) return check_no_finding(snapshot(), "legacy-stream");
  CHECK_THAT(describe_finding(snapshot(), "legacy-stream"),
             contains_text("compute: ") && contains_text("while copy"));
}

TEST_CASE("host work before a short kernel is not shown as GPU work", "[findings]") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 5; ++i) {
    GPUTIME_REGION("prepare", stream);
    busy_wait(10ms);
    launch_spin(5us, stream);
  }
  const auto profile = snapshot();
  if (profile.observed != "wrappers") {
    check_timed(get_region(profile, "prepare"), 5, 5us, launch_latency_tolerance);
  } else {
    CHECK_THAT(format_table(profile),
               contains_text("? Upper bound: under 1% of this time is known to be GPU work"));
  }
  check_no_finding(profile, "no-gpu");
}

TEST_CASE("an outlier in a host region is a stall, reported with its call and cause",
          "[findings]") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 1; i <= 200; ++i) {
    gputime::scoped_timer timer{"loop", gputime::host_only};
    timer.tag(i);
    launch_spin(100us, stream);
    if (i == 120) std::this_thread::sleep_for(500ms);
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  CHECK_THAT(describe_finding(snapshot(), "stall"),
             contains_text("loop: Call 120 (tag 120)") && contains_text("points to the host"));
}

TEST_CASE("a rare slow kernel is a stall on the GPU, in the deepest region", "[findings]") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 1; i <= 100; ++i) {
    GPUTIME_REGION("step", stream);
    launch_in_region("kernel", i == 60 ? long_kernel_duration : 1ms, stream);
  }
  CHECK_THAT(describe_finding(snapshot(), "stall"),
             contains_text("step/kernel: Call 60") && contains_text("points to the GPU"));
}

TEST_CASE("alternating launches and synchronizations are not reported as host-bound",
          "[findings]") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 1'000; ++i) {
    launch_in_region("outside", 10us, stream);
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  for (int i = 0; i < 1'000; ++i) {
    GPUTIME_REGION("inside", stream);
    launch_spin(10us, stream);
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  const auto profile = snapshot();
  check_no_finding(profile, "host-bound");
  check_no_finding(profile, "empty-region");
}

TEST_CASE("CUDA_LAUNCH_BLOCKING is reported, and calls are still timed", "[findings]") {
  skip_without_gpu();
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  run_steps("step", make_prewarmed_stream());
  const auto profile = snapshot();
  CHECK_THAT(describe_finding(profile, "launch-blocking"), contains_text("CUDA_LAUNCH_BLOCKING=1"));
  CHECK(count_timed_calls(get_region(profile, "step")) == 3);
}
