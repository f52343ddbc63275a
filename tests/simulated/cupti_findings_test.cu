// Findings based on CUPTI activity records. Each is paired with a run that must not produce it.
#include <simulator/sim.hpp>
#include <support/finding_assertions.hpp>
#include <support/library_settings.hpp>
#include <support/workload.cuh>

#include <thread>

using namespace std::chrono_literals;
using namespace test;

namespace {

/// Resets the profile, runs `call_count` calls of region "step", and returns the new profile.
/// `body` receives the 1-based call number.
template <class Body>
gputime::profile profile_steps(int call_count, cudaStream_t stream, Body body) {
  gputime::reset();
  for (int call_number = 1; call_number <= call_count; ++call_number) {
    GPUTIME_REGION("step", stream);
    body(call_number);
  }
  GPUTIME_CHECK(cudaDeviceSynchronize());
  return gputime::snapshot();
}

/// Launches a kernel that delays `stream` but belongs to no region.
void launch_spin_from_another_thread(std::chrono::nanoseconds kernel_time, cudaStream_t stream) {
  std::thread{[=] { launch_in_region("other request", kernel_time, stream); }}.join();
}

void check_no_findings(const gputime::profile& profile) {
  INFO(profile);
  CHECK(profile.findings.empty());
}

}  // namespace

TEST_CASE("CUPTI distinguishes stalls on the GPU, on the host and behind other work",
          "[findings]") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  const auto profile_with_delay = [stream](auto delay) {
    return profile_steps(100, stream, [&](int call_number) {
      launch_spin(500us, stream);
      if (call_number == 60) delay();
      launch_spin(500us, stream);
      GPUTIME_CHECK(cudaStreamSynchronize(stream));
    });
  };
  const auto describe_stall = [&](auto delay) {
    return describe_finding(profile_with_delay(delay), "stall");
  };
  const auto names_call_60 = contains_text("step: Call 60");

  CHECK_THAT(describe_stall([stream] { launch_spin(300ms, stream); }),
             names_call_60 && contains_text("points to the GPU"));
  CHECK_THAT(
      describe_stall([] { sim::advance_host_time(300ms); }),
      names_call_60 && contains_text("None of its operations ran") && contains_text("CPU work"));
  CHECK_THAT(describe_stall([] { std::this_thread::sleep_for(300ms); }),
             names_call_60 && contains_text("points to the host"));
  check_no_findings(profile_with_delay([stream] { launch_spin(2ms, stream); }));

  const auto queued_profile = profile_steps(100, stream, [stream](int call_number) {
    launch_spin(500us, stream);
    if (call_number == 60) launch_spin_from_another_thread(300ms, stream);
    launch_spin(500us, stream);
  });
  CHECK_THAT(describe_finding(queued_profile, "stall"),
             names_call_60 && contains_text("waited for other GPU work"));
}

TEST_CASE("under CUPTI, a full launch queue and a late synchronization are not stalls",
          "[findings]") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  check_no_findings(profile_steps(2'000, stream, [stream](int call_number) {
    if (call_number == 500) launch_spin_from_another_thread(2s, stream);
    launch_spin(200us, stream);
  }));
  check_no_findings(profile_steps(2'000, stream, [stream](int call_number) {
    launch_spin(200us, stream);
    if (call_number == 900) GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }));
}

TEST_CASE("CUPTI detects a host-bound loop even inside a single call", "[findings]") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  const auto profile_launch_loop = [stream](std::chrono::nanoseconds kernel_time,
                                            auto after_launch) {
    return profile_steps(1, stream, [&](int) {
      for (int i = 0; i < 2'000; ++i) {
        launch_spin(kernel_time, stream);
        after_launch();
      }
    });
  };
  const gputime::profile short_kernel_profile = profile_launch_loop(200ns, [] {});
  CHECK_THAT(describe_finding(short_kernel_profile, "host-bound"),
             contains_text("step: ") && contains_text("of its 2,000 launches"));
  check_no_findings(profile_launch_loop(20us, [] {}));
  check_no_findings(
      profile_launch_loop(200ns, [stream] { GPUTIME_CHECK(cudaStreamSynchronize(stream)); }));
  check_no_findings(profile_launch_loop(200ns, [] { sim::advance_host_time(50us); }));
}

TEST_CASE("CUPTI detects module loading in a single call, and none after prewarming",
          "[findings]") {
  select_cupti();
  const auto profile_one_call = [](cudaStream_t stream) {
    return profile_steps(1, stream, [stream](int) { launch_spin(10us, stream); });
  };
  const gputime::profile cold_profile = profile_one_call(make_stream());
  CHECK_THAT(describe_finding(cold_profile, "cold-start"),
             contains_text("step: ") && contains_text("loading") && contains_text("prewarm"));
  CHECK(get_region(cold_profile, "step").loading ==
        approx_duration{sim::get_device_config(0).timing.kernel_load_cost, 10us});
  CHECK(get_gpu_statistics(cold_profile, "step").total == approx_duration{11us, 100ns});

  GPUTIME_CHECK(cudaSetDevice(1));
  check_no_findings(profile_one_call(make_prewarmed_stream()));
}

TEST_CASE("CUPTI detects that a region or a whole run launched nothing", "[findings]") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  const auto cpu_only_profile =
      profile_steps(100, stream, [](int) { sim::advance_host_time(5ms); });
  CHECK_THAT(describe_finding(cpu_only_profile, "no-gpu"),
             contains_text("No kernel, copy or memset ran"));

  const auto other_thread_profile = profile_steps(100, stream, [stream](int) {
    std::thread{[stream] {
      GPUTIME_CHECK(cudaSetDevice(0));
      launch_in_region("helper", 1ms, stream);
    }}.join();
  });
  CHECK_THAT(describe_finding(other_thread_profile, "empty-region"),
             contains_text("step: ") && contains_text("another thread"));
  check_no_finding(other_thread_profile, "no-gpu");
}
