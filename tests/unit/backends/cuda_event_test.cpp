#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>

#include "backends/cuda_event/event_backend.hpp"
#include "backends/cuda_event/event_overhead_monitor.hpp"
#include "unit/backends/stream_fixture.hpp"

using namespace std::chrono_literals;

namespace {

struct event_fixture : unit_test::stream_fixture {
  event_fixture() { shared.stream_backend = &backend; }

  bool poll_backend() { return backend.begin_collection({})(); }

  gputime::backends::cuda_event::event_backend backend{shared};
};

}  // namespace

TEST_CASE("the event backend reports an invocation only once its end event has completed") {
  event_fixture fixture;
  gputime::detail::calibrate_if_idle(fixture.context);
  fixture.run_kernel_in_region("region", 5ms);
  const gputime::duration expected = 5ms + sim::get_device_config(0).timing.kernel_overhead;
  const std::uint64_t wait_count = sim::get_wait_count();
  CHECK_FALSE(fixture.poll_backend());
  CHECK(sim::get_wait_count() == wait_count);
  CHECK_FALSE(fixture.get_region("region").gpu.has_value());

  fixture.stream.synchronize();
  CHECK(fixture.poll_backend());
  const gputime::region region = fixture.get_region("region");
  CHECK(region.backend == gputime::backend_kind::cuda_event);
  CHECK(region.gpu.value().total == test::approx_duration{expected, 1us});
}

TEST_CASE("the event backend corrects earlier results once the device is calibrated") {
  event_fixture fixture;
  fixture.stream.launch_spin_kernel(1ms);
  for (int i = 0; i < 20; ++i) fixture.run_kernel_in_region("region", 20us);
  fixture.stream.synchronize();
  REQUIRE(fixture.poll_backend());
  const gputime::region uncalibrated = fixture.get_region("region");
  CHECK(uncalibrated.bounded == 20);
  CHECK(uncalibrated.overhead == 0ns);

  fixture.backend.calibrate_devices(std::nullopt);
  const gputime::region calibrated = fixture.get_region("region");
  const gputime::duration expected = 20us + sim::get_device_config(0).timing.kernel_overhead;
  CHECK(calibrated.gpu.value().median == test::approx_duration{expected, 300ns});
  CHECK_FALSE(calibrated.gpu.value().upper_bound.median);
  CHECK(calibrated.overhead > 20 * 1us);
}

TEST_CASE("a reset discards the event backend's unread and uncorrected results") {
  event_fixture fixture;
  fixture.run_kernel_in_region("region", 20us);
  fixture.stream.synchronize();
  REQUIRE(fixture.poll_backend());
  fixture.run_kernel_in_region("region", 5ms);
  fixture.recorder.reset();
  fixture.run_kernel_in_region("region", 1ms);
  fixture.stream.synchronize();
  REQUIRE(fixture.poll_backend());

  const gputime::region region = fixture.get_region("region");
  CHECK(region.calls == 1);
  CHECK(region.untimed == 0);
  CHECK(region.gpu.value().total == test::approx_duration{1ms, 10us});
}

TEST_CASE("an event that cannot be recorded leaves its invocation untimed") {
  event_fixture fixture;
  sim::fail_next_calls("cuEventRecord", CUDA_ERROR_INVALID_HANDLE);
  fixture.run_kernel_in_region("region", 20us);
  CHECK(fixture.get_region("region").untimed_by.at(gputime::untimed_cause::unreadable) == 1);
}

TEST_CASE("two slow probes raise the cost of events, until none is recent") {
  gputime::backends::cuda_event::event_overhead_monitor monitor;
  monitor.add_probe(30us, 5us);
  CHECK(monitor.get_elevated_cost() == 0us);
  monitor.add_probe(20us, 5us);
  CHECK(monitor.get_elevated_cost() == 20us);
  for (int i = 0; i < 7; ++i) monitor.add_probe(1us, 5us);
  CHECK(monitor.get_elevated_cost() == 20us);
  monitor.add_probe(1us, 5us);
  CHECK(monitor.get_elevated_cost() == 0us);
}
