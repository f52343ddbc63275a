// Tests of the CUPTI backend that need several devices or a failing CUPTI.
#include <gputime/gputime.hpp>
#include <simulator/sim.hpp>
#include <support/child_process.hpp>
#include <support/finding_assertions.hpp>
#include <support/library_settings.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string>

using namespace std::chrono_literals;
using namespace test;
using gputime::snapshot;
using gputime::untimed_cause;

namespace {

bool cupti_is_missing = false;
int cupti_dlopen_count = 0;

template <class Body>
std::string capture_stderr(Body body) {
  const gputime::support::temporary_directory directory;
  const std::string path = directory.path() / "stderr";
  const int saved_stderr = dup(STDERR_FILENO);
  const int capture_file = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
  dup2(capture_file, STDERR_FILENO);
  body();
  dup2(saved_stderr, STDERR_FILENO);
  close(capture_file);
  close(saved_stderr);
  return read_file(path);
}

/// Checks that selecting CUPTI falls back to CUDA events, with one warning and one finding that
/// contain `reason`.
void check_fallback_to_events(const std::string& reason) {
  select_cupti();
  const std::string warning = capture_stderr([] {
    run_steps("step", make_prewarmed_stream());
    run_steps("step", make_prewarmed_stream());
  });
  CHECK_THAT(warning, contains_text("CUPTI") && contains_text(reason));
  CHECK(std::count(warning.begin(), warning.end(), '\n') == 1);

  const gputime::profile profile = snapshot();
  CHECK(profile.clock == "events");
  CHECK_THAT(profile.cupti_refused, contains_text(reason));
  REQUIRE(profile.findings.size() == 1);
  CHECK_THAT(profile.findings.front().message, contains_text(reason));
  check_steps(profile, "step", 2);
  CHECK(get_region(profile, "step").operations.empty());
}

}  // namespace

// The CUDA Toolkit's CUPTI is always installed, so only interposing dlopen can simulate its
// absence.
extern "C" void* dlopen(const char* path, int flags) noexcept {
  static auto* const real_dlopen = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  if (path == nullptr || std::string_view{path}.find("libcupti") == std::string_view::npos) {
    return real_dlopen(path, flags);
  }
  ++cupti_dlopen_count;
  return real_dlopen(cupti_is_missing ? "libmissing.so" : path, flags);
}

TEST_CASE("timing falls back to events if CUPTI is missing") {
  cupti_is_missing = true;
  check_fallback_to_events("was not found");
}

TEST_CASE("timing falls back to events if CUPTI has an incompatible version") {
  sim::get_cupti_config().api_version = 17;
  check_fallback_to_events("another version");
}

TEST_CASE("timing falls back to events if another tool has subscribed to CUPTI") {
  sim::get_cupti_config().has_other_subscriber = true;
  check_fallback_to_events("another tool");
}

TEST_CASE("the event backend does not try to load CUPTI") {
  run_steps("step", make_prewarmed_stream());
  check_steps(snapshot(), "step");
  CHECK(cupti_dlopen_count == 0);
}

TEST_CASE("CUPTI is loaded once regions need it, and then they record no events") {
  select_cupti();
  gputime::settings settings = gputime::current_settings();
  for (const auto mode : {gputime::mode::off, gputime::mode::nvtx, gputime::mode::on}) {
    CHECK(cupti_dlopen_count == 0);
    settings.regions = mode;
    gputime::configure(settings);
    run_steps("step", make_prewarmed_stream());
  }
  CHECK(cupti_dlopen_count == 1);

  cudaStream_t stream = make_stream();
  const std::uint64_t event_record_count = sim::get_call_count("cuEventRecord");
  const std::uint64_t wait_count = sim::get_wait_count();
  enqueue_steps("step", stream);
  CHECK(sim::get_wait_count() == wait_count);
  check_steps(snapshot(), "step", 2);
  CHECK(sim::get_call_count("cuEventRecord") == event_record_count);
}

TEST_CASE("a call that launches on several devices is reported once per device") {
  select_cupti();
  REQUIRE(gputime::prewarm_devices({0, 1, 2}).ok());
  for (int i = 0; i < 3; ++i) {
    GPUTIME_CHECK(cudaSetDevice(0));
    GPUTIME_REGION("scatter");
    for (const int device : {2, 1}) {
      GPUTIME_CHECK(cudaSetDevice(device));
      launch_spin(device * 1ms);
    }
  }
  launch_spin(4ms);
  GPUTIME_CHECK(cudaDeviceSynchronize());

  const gputime::profile profile = snapshot();
  CHECK(profile.regions.size() == 3);
  for (const int device : {1, 2}) {
    check_timed(get_region(profile, "scatter", device), 3, device * 1ms);
    CHECK(count_operations(get_region(profile, "scatter", device)) == 3);
  }
  check_timed(get_region(profile, outside_regions_name, 1), 1, 4ms);
}

TEST_CASE("dropped records are counted, and no call's time is underestimated") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  run_steps("before", stream);
  snapshot();
  {
    GPUTIME_REGION("partly dropped", stream);
    launch_spin(1ms, stream);
    sim::get_cupti_config().records_to_drop = 2;
    launch_spin(1ms, stream);
    launch_spin(1ms, stream);
  }
  snapshot();
  run_steps("afterwards", stream);

  const gputime::profile profile = snapshot();
  CHECK(profile.dropped_records == 2);
  check_steps(profile, "before");
  check_untimed(get_region(profile, "partly dropped"), 1, untimed_cause::dropped);
  check_steps(profile, "afterwards");
  CHECK_THAT(format_table(profile), contains_text("dropped 2"));

  gputime::reset();
  CHECK(snapshot().dropped_records == 0);
}

TEST_CASE("a fault on one device does not stop CUPTI from timing the others") {
  select_cupti();
  REQUIRE(gputime::prewarm_devices({0, 1}).ok());
  run_steps("finished", nullptr);
  launch_in_region("running", 1s, nullptr);
  GPUTIME_CHECK(cudaSetDevice(1));
  {
    GPUTIME_REGION("faulting");
    launch_faulting_kernel();
  }
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  cudaGetLastError();
  snapshot();
  GPUTIME_CHECK(cudaSetDevice(0));
  enqueue_steps("afterwards", nullptr);

  const gputime::profile profile = snapshot();
  check_steps(profile, "finished");
  // Its record shared a buffer with the faulting kernel's.
  check_untimed(get_region(profile, "running"), 1, untimed_cause::unfinished);
  check_untimed(get_region(profile, "faulting"), 1, untimed_cause::fault);
  check_steps(profile, "afterwards");
  CHECK_THAT(describe_finding(profile, "gpu-fault"),
             contains_text("faulting") && !contains_text("running"));
}

TEST_CASE("under CUPTI, a fault outside regions is detected before a device reset") {
  select_cupti();
  launch_faulting_kernel(make_prewarmed_stream());
  GPUTIME_CHECK(cudaDeviceReset());
  run_steps("afterwards", make_stream());

  const gputime::profile profile = snapshot();
  check_untimed(get_region(profile, outside_regions_name), 1, untimed_cause::fault);
  check_steps(profile, "afterwards");
}

TEST_CASE("under CUPTI, a snapshot times out on other work, and a later one has the calls") {
  select_cupti();
  cudaStream_t stream = make_prewarmed_stream();
  enqueue_steps("step", stream);
  launch_spin(100s, make_stream());

  const sim::time_point snapshot_start = sim::now();
  check_untimed(get_region(snapshot(), "step"), 3, untimed_cause::unfinished);
  CHECK(sim::now() - snapshot_start == approx_duration{30s, 100ms});

  GPUTIME_CHECK(cudaDeviceSynchronize());
  const gputime::profile profile = snapshot();
  check_steps(profile, "step");
  check_timed(get_region(profile, outside_regions_name), 1, 100s);
}
