// Detection of increased CUDA event overhead, which occurs while other streams' copies saturate the
// bus.
#include <gputime/gputime.hpp>

#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/kernels.cuh>

#include <string_view>

using namespace std::chrono_literals;

namespace {

void set_extra_event_overhead(sim::duration extra_overhead) {
  const sim::timing_model default_timing;
  sim::get_device_config(0).timing.kernel_to_event =
      default_timing.kernel_to_event + extra_overhead;
  sim::get_device_config(0).timing.event_gap = default_timing.event_gap + extra_overhead;
}

/// Times kernels in region `name` for about `run_time`, synchronizing after every `batch_size`
/// calls. Returns the true time of one call.
sim::duration run_timed_batches(std::string_view name, sim::duration kernel_time,
                                sim::duration run_time, int batch_size) {
  sim::duration true_time{};
  for (const sim::time_point end = sim::now() + run_time; sim::now() < end;) {
    for (int i = 0; i < batch_size; ++i) {
      GPUTIME_REGION(name);
      test::launch_spin(kernel_time);
      true_time = sim::get_last_operation().get_duration();
    }
    cudaDeviceSynchronize();
  }
  return true_time;
}

}  // namespace

TEST_CASE("high event overhead gives valid upper bounds while it lasts", "[event-overhead]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  for (const int batch_size : {1, 10, 5'000}) {
    CAPTURE(batch_size);
    gputime::reset();
    set_extra_event_overhead(9us);
    const sim::duration true_time = run_timed_batches("short", 5us, 40ms, batch_size);
    run_timed_batches("long", 10ms, 100ms, 1);
    set_extra_event_overhead(0us);
    run_timed_batches("recovering", 5us, 20ms, batch_size);
    run_timed_batches("after", 5us, 10ms, batch_size);

    const auto profile = gputime::snapshot();
    INFO(profile);
    const auto statistics = test::get_gpu_statistics(profile, "short");
    CHECK(statistics.upper_bound.median);
    CHECK(statistics.median > true_time + 5us);
    CHECK(test::get_region(profile, "short").bounded >
          test::get_region(profile, "short").calls * 3 / 4);
    CHECK_FALSE(test::get_gpu_statistics(profile, "long").upper_bound.median);
    CHECK(test::get_region(profile, "after").bounded == 0);
    CHECK(test::get_gpu_statistics(profile, "after").median ==
          test::approx_duration{true_time, 300ns});
  }
}

TEST_CASE("high event overhead is detected though calls after a synchronization lack it",
          "[event-overhead]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  for (int i = 0; i < 100; ++i) {
    for (const bool is_first : {true, false, false}) {
      set_extra_event_overhead(is_first ? 0us : 9us);
      GPUTIME_REGION(is_first ? "upload" : "filter");
      test::launch_spin(is_first ? 1ms : 5us);
    }
    cudaDeviceSynchronize();
  }
  CHECK(test::get_gpu_statistics(gputime::snapshot(), "filter").upper_bound.median);
}

TEST_CASE("high event overhead stays flagged while a few probes still measure it",
          "[event-overhead]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  set_extra_event_overhead(9us);
  run_timed_batches("onset", 50us, 20ms, 1);
  for (int i = 0; i < 8; ++i) {
    set_extra_event_overhead(0us);
    run_timed_batches("kernel", 50us, 12ms, 1);
    set_extra_event_overhead(9us);
    run_timed_batches("kernel", 50us, 2500us, 1);
  }
  const auto kernel_region = test::get_region(gputime::snapshot(), "kernel");
  CHECK(kernel_region.bounded == kernel_region.calls);
}

TEST_CASE("a brief spike in event overhead gives no upper bounds", "[event-overhead]") {
  REQUIRE(gputime::prewarm_current_device().ok());
  for (int i = 0; i < 8; ++i) {
    run_timed_batches("kernel", 50us, 20ms, 1);
    set_extra_event_overhead(9us);
    run_timed_batches("kernel", 50us, 1900us, 1);
    set_extra_event_overhead(0us);
  }
  CHECK(test::get_region(gputime::snapshot(), "kernel").bounded == 0);
}
