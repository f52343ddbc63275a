// Tests of the C API that need a simulated machine or allocation counts.
#include <gputime/gputime.h>

#include <simulated/heap_usage.hpp>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/workload.cuh>

using test::contains_text;

TEST_CASE("C prewarming names the device that is not ready", "[c]") {
  sim::get_device_config(5).context_creation_error = cudaErrorDevicesUnavailable;
  CHECK(gputime_prewarm_current_device() == gputime_ok);
  CHECK(gputime_prewarm_all_devices() == gputime_not_ready);
  CHECK_THAT(gputime_message(), contains_text("device 5") && contains_text("exclusive mode"));
}

TEST_CASE("C prewarming reports that there is no GPU", "[c]") {
  sim::get_machine_config().device_count = 0;
  int device = 0;
  CHECK(gputime_prewarm_local_rank_device(&device) == gputime_not_ready);
  CHECK(device == -1);
  CHECK_THAT(gputime_message(), contains_text("cudaErrorNoDevice"));
}

TEST_CASE("a warm C region allocates nothing", "[c]") {
  cudaStream_t stream = test::make_prewarmed_stream();
  const auto count_allocations = [stream](int call_count) {
    const char* const name = "a name too long for the small-string optimization";
    const std::uint64_t initial_count = test::get_allocation_count();
    for (int i = 0; i < call_count; ++i) {
      gputime_begin(name, stream);
      test::launch_spin(std::chrono::microseconds{1}, stream);
      gputime_end(name);
      cudaStreamSynchronize(stream);
    }
    return test::get_allocation_count() - initial_count;
  };
  CHECK(count_allocations(5'000) > 0);
  CHECK(count_allocations(1'000) == 0);
}

TEST_CASE("gputime_end checks the region name while regions are off", "[c]") {
  gputime::settings settings = gputime::current_settings();
  settings.regions = gputime::mode::off;
  gputime::configure(settings);
  CHECK(gputime_begin("step", nullptr) == gputime_ok);
  CHECK(gputime_tag(1) == gputime_ok);
  CHECK(gputime_end("other") == gputime_mismatch);
  CHECK(gputime_end("step") == gputime_ok);
  CHECK(gputime::snapshot().regions.empty());
  CHECK(sim::get_total_call_count() == 0);
}
