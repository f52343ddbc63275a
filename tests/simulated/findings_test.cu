// Findings that need a particular machine configuration or exact times.
#include <gputime/detail/linked_library.hpp>
#include <gputime/device.hpp>
#include <session/profiler_interface.hpp>
#include <simulator/nvml.hpp>
#include <simulator/shared_library.hpp>
#include <simulator/sim.hpp>
#include <support/finding_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using namespace test;
using gputime::snapshot;

namespace {

/// Registers CUDA device `ordinal` with the simulated NVML, at the next NVML index.
sim::nvml::device_state& add_nvml_device(int ordinal) {
  CUuuid uuid{};
  std::memcpy(&uuid, sim::get_device_config(ordinal).uuid.data(), sizeof uuid);
  return sim::nvml::get_devices().emplace_back(
      sim::nvml::device_state{gputime::detail::format_uuid(uuid)});
}

void check_snapshot_has_no_findings() {
  const auto profile = snapshot();
  INFO(profile);
  CHECK(profile.findings.empty());
}

void run_for_four_seconds(cudaStream_t stream) {
  for (int i = 0; i < 4; ++i) launch_in_region("step", 1s, stream);
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
}

}  // namespace

TEST_CASE("lazy loading of a kernel is reported as a cold start", "[findings]") {
  cudaStream_t stream = make_stream();
  for (int i = 0; i < 100; ++i) launch_in_region("step", 10us, stream);
  CHECK_THAT(describe_finding(snapshot(), "cold-start"),
             contains_text("step: The first call took") && contains_text("on the host") &&
                 contains_text("loads at its first use"));
}

TEST_CASE("serialized creation of eight contexts gives the advice to prewarm", "[findings]") {
  sim::get_machine_config().serialize_context_creation = true;
  std::atomic<int> waiting_count{8};
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int device = 0; device < 8; ++device) {
    threads.emplace_back([device, &waiting_count] {
      GPUTIME_REGION("build");
      for (--waiting_count; waiting_count > 0;) std::this_thread::yield();
      GPUTIME_CHECK(cudaSetDevice(device));
      launch_spin(50ms);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK_THAT(describe_finding(snapshot(), "cold-start"),
             contains_text("build: Device ") && contains_text("prewarm"));
}

TEST_CASE("a failed launch reports both architectures, and the CUDA and NVML indices",
          "[findings]") {
  sim::get_machine_config().device_count = 2;
  sim::get_device_config(1).major = 3;
  sim::get_device_config(1).minor = 5;
  sim::get_device_config(1).has_kernel_image = false;
  add_nvml_device(1);
  add_nvml_device(0);
  CHECK(gputime::devices().at(1).nvml_index == 0);
  CHECK(sim::get_devices_with_context().empty());

  GPUTIME_CHECK(cudaSetDevice(1));
  enqueue_steps("add", nullptr);
  const auto profile = snapshot();
  CHECK_THAT(format_table(profile), contains_text("(device 1 = nvidia-smi 0)"));
  CHECK_THAT(describe_finding(profile, "failed-launch"),
             contains_text("the device is sm_35, and the newest code"));
}

TEST_CASE("a laptop GPU at its peak bandwidth is reported as bandwidth-bound", "[findings]") {
  auto& attributes = sim::get_device_config(0).attributes;
  attributes[CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 64;
  attributes[CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 900'000;
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 10; ++i) {
    gputime::scoped_timer timer{"copy", stream};
    timer.bytes(sizeof(float) * 2 * 4096 * 4096);
    launch_spin(10'890us, stream);
  }
  CHECK_THAT(
      format_table(snapshot()),
      contains_text("12.3 GB/s, 86% of the memory's peak 14.4 GB/s: the GPU is bandwidth-bound"));
  check_snapshot_has_no_findings();
}

TEST_CASE("a CPU fallback on a prewarmed GPU is not presented as GPU work", "[findings]") {
  add_nvml_device(0).utilization_percent = 2;
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 100; ++i) {
    GPUTIME_REGION("sweep", stream);
    sim::advance_host_time(26ms);
  }
  const auto profile = snapshot();
  CHECK_THAT(format_table(profile),
             contains_text("? Upper bound: under 1% of this time is known to be GPU work"));
  CHECK_THAT(describe_finding(profile, "no-gpu"),
             contains_text("took 2.60 s") && contains_text("at most 2% busy"));
}

TEST_CASE("regions that wait for their kernels give no finding if NVML reports activity",
          "[findings]") {
  add_nvml_device(0).sampled_utilization_percent = 99;
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 100; ++i) {
    GPUTIME_REGION("sweep", stream);
    launch_spin(26ms, stream);
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  check_snapshot_has_no_findings();
}

TEST_CASE("GPU regions on a machine without a GPU give the no-gpu finding", "[findings]") {
  sim::get_machine_config().device_count = 0;
  {
    GPUTIME_HOST_REGION("load");
  }
  CHECK_THAT(format_table(snapshot()), contains_text("no GPU was used by any region"));
  check_snapshot_has_no_findings();
  {
    GPUTIME_REGION("solve");
  }
  CHECK_THAT(describe_finding(snapshot(), "no-gpu"), contains_text("no context"));
}

TEST_CASE("a stall is detected among ten calls, on the GPU or on the host", "[findings]") {
  const bool is_on_gpu = GENERATE(true, false);
  cudaStream_t stream = make_prewarmed_stream();
  gputime::reset();
  for (int call_number = 1; call_number <= 10; ++call_number) {
    GPUTIME_REGION("step", stream);
    if (call_number == 7 && !is_on_gpu) sim::advance_host_time(300ms);
    launch_spin(call_number == 7 && is_on_gpu ? 300ms : 1ms, stream);
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  CHECK_THAT(describe_finding(snapshot(), "stall"),
             contains_text("step: Call 7") &&
                 contains_text(is_on_gpu ? "points to the GPU" : "points to the host"));
}

TEST_CASE("a full launch queue, a rare child region and a late wait are not stalls", "[findings]") {
  cudaStream_t stream = make_prewarmed_stream();
  launch_spin(2s, stream);
  for (int i = 0; i < 1'000; ++i) {
    GPUTIME_REGION("step", stream);
    launch_spin(200us, stream);
    if (i % 400 == 399) launch_in_region("validate", 50ms, stream);
  }
  for (int i = 0; i < 100; ++i) {
    GPUTIME_HOST_REGION("wait");
    if (i == 50) GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  check_snapshot_has_no_findings();
}

TEST_CASE("a loop of very short kernels gives the host-bound and overhead findings", "[findings]") {
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 10'000; ++i) launch_in_region("tiny", 500ns, stream);
  const auto profile = snapshot();
  CHECK_THAT(describe_finding(profile, "host-bound"), contains_text("tiny: "));
  CHECK_THAT(describe_finding(profile, "overhead"),
             contains_text("tiny") && contains_text("GPUTIME_BUDGET"));
  check_no_finding(profile, "empty-region");
}

TEST_CASE("a library on another stream is detected though the host has slowed since calibration",
          "[findings]") {
  cudaStream_t stream = make_prewarmed_stream();
  const bool uses_wrong_stream = GENERATE(true, false);
  sim::shared_library::launch_spin(0us, stream);
  gputime::reset();
  sim::get_device_config(0).timing.event_record_cost = 1'400ns;
  for (int i = 0; i < 100; ++i) {
    sim::get_device_config(0).timing.launch_cost = i % 20 == 0 ? 15us : 5'900ns;
    launch_in_region("right", 100us, stream);
    GPUTIME_REGION("second", uses_wrong_stream ? nullptr : stream);
    sim::shared_library::launch_spin(uses_wrong_stream ? 100us : 200ns, stream);
  }
  const auto profile = snapshot();
  INFO(profile);
  CHECK(count_findings(profile, "empty-region") == (uses_wrong_stream ? 1 : 0));
}

TEST_CASE("very short kernels on the legacy stream are not reported as a wrong stream",
          "[findings]") {
  const bool stream_is_busy = GENERATE(true, false);
  cudaStream_t stream = make_prewarmed_stream();
  gputime::reset();
  launch_in_region("large", 50ms, stream);
  cudaDeviceSynchronize();
  if (stream_is_busy) launch_spin(50ms);
  for (int i = 0; i < 2000; ++i) {
    GPUTIME_REGION("tiny");
    if (i == 1999) cudaDeviceSynchronize();  // Makes one call's time an upper bound.
    launch_spin(300ns);
  }
  const auto profile = snapshot();
  INFO(profile);
  check_no_finding(profile, "empty-region");
  CHECK(count_findings(profile, "host-bound") == (stream_is_busy ? 0 : 1));
}

TEST_CASE("throttling and other processes are reported, and the samples are kept", "[findings]") {
  sim::nvml::device_state& nvml_device = add_nvml_device(0);
  nvml_device.thermal_throttled_fraction = 0.5;
  nvml_device.process_count = 2;
  run_for_four_seconds(make_prewarmed_stream());
  const auto profile = snapshot();
  CHECK_THAT(describe_finding(profile, "throttled"),
             contains_text("thermal throttling lowered its clocks for 2.0"));
  CHECK_THAT(describe_finding(profile, "shared-gpu"), contains_text("1 other process had"));
  CHECK(count_timed_calls(get_region(profile, "step")) == 4);
}

TEST_CASE("under gputime run, throttling is watched from the first GPU operation", "[findings]") {
  sim::nvml::device_state& nvml_device = add_nvml_device(0);
  nvml_device.thermal_throttled_fraction = 0.5;
  setenv("GPUTIME_CLOCK", "cupti", 1);
  auto& profiler =
      static_cast<gputime::session::profiler_interface&>(*gputime::detail::start_library());
  profiler.attach_to_program(false);
  launch_in_region("step", 1ms, nullptr);
  cudaDeviceSynchronize();
  // More than the baseline and the first sample make, so there has been a periodic one.
  constexpr std::uint64_t expected_call_count = 14;
  for (int waited_ms = 0; sim::nvml::get_call_count() < expected_call_count; waited_ms += 5) {
    if (waited_ms > 30'000) FAIL("NVML is not sampled in the background");
    poll(nullptr, 0, 5);  // The simulator does not shorten `poll`.
  }
  sim::advance_host_time(100s);
  const gputime::device_health health = snapshot().devices.at(0).health;
  CHECK(health.watched > 50s);
  CHECK(health.heat_limited > 25s);
}

TEST_CASE("brief power capping gives no finding, and a hidden process count is unknown",
          "[findings]") {
  sim::nvml::device_state& nvml_device = add_nvml_device(0);
  nvml_device.power_throttled_fraction = 0.1;
  nvml_device.clock_event_reasons = 4;
  nvml_device.process_count = 0;
  run_for_four_seconds(make_prewarmed_stream());
  check_snapshot_has_no_findings();
  CHECK_FALSE(snapshot().devices.at(0).health.other_processes);
}

TEST_CASE("a device that NVML does not list has unknown health", "[findings]") {
  add_nvml_device(1).process_count = 5;
  run_for_four_seconds(make_prewarmed_stream());
  check_snapshot_has_no_findings();
  const gputime::device_profile device = snapshot().devices.at(0);
  CHECK_FALSE(device.nvml_index);
  CHECK_FALSE(device.health.power_limited);
}

TEST_CASE("regions, frequent snapshots and forked children make no NVML calls", "[findings]") {
  add_nvml_device(0);
  cudaStream_t stream = make_prewarmed_stream();
  snapshot();
  const std::uint64_t nvml_call_count = sim::nvml::get_call_count();
  for (int i = 0; i < 10; ++i) {
    run_steps("step", stream);
    snapshot();
  }
  CHECK(sim::nvml::get_call_count() == nvml_call_count);

  sim::advance_host_time(1s);
  const pid_t child = fork();
  if (child == 0) _exit(static_cast<int>(snapshot().findings.size()));
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("ranks that each open every device give the overlapping-ranks finding", "[findings]") {
  setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "8", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  REQUIRE(gputime::prewarm_local_rank_device().ok());
  check_snapshot_has_no_findings();
  REQUIRE(gputime::prewarm_all_devices().ok());
  CHECK_THAT(describe_finding(snapshot(), "overlapping-ranks"), contains_text("opened 8 devices"));
}

TEST_CASE("a stall is attributed to a parent only if its children do not explain it",
          "[findings]") {
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 500; ++i) {
    GPUTIME_REGION("validates", stream);
    launch_spin(2ms, stream);
    for (int check_index = 0; i % 100 == 99 && check_index < 100; ++check_index) {
      launch_in_region("check", 1ms, stream);
    }
  }
  check_snapshot_has_no_findings();

  for (int i = 0; i < 500; ++i) {
    GPUTIME_REGION("stalls", stream);
    if (i == 300) sim::advance_host_time(400ms);
    launch_in_region("library", i == 0 ? 300ms : 10ms, stream);
    GPUTIME_HOST_REGION("wait");
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  CHECK_THAT(describe_finding(snapshot(), "stall"), contains_text("stalls: Call 301"));
}
