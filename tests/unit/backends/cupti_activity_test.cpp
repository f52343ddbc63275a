// The correlation of activities with launch logs, on made-up activities and with no CUPTI.
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "backends/cupti_activity/activity_correlator.hpp"
#include "backends/cupti_activity/buffer_pool.hpp"
#include "core/operation_attribution.hpp"
#include "core/timing_backend.hpp"
#include "unit/backends/stream_fixture.hpp"

using namespace std::chrono_literals;

namespace {

namespace cupti = gputime::backends::cupti_activity;

struct correlator_fixture : unit_test::stream_fixture,
                            gputime::core::timing_backend,
                            cupti::window_source {
  correlator_fixture() : timing_backend{{gputime::backend_kind::cupti_activity, true}} {
    shared.stream_backend = this;
    shared.observes_operations = true;
  }

  gputime::core::thread_backend& create_thread_backend(
      gputime::core::measurement_sink& sink, gputime::support::thread_clock& /*clock*/) override {
    return threads.emplace(traits, sink, *this);
  }

  [[nodiscard]] std::optional<std::uint32_t> get_stream_id(
      const gputime::detail::context& /*context*/, CUstream /*stream*/) const override {
    return 0;
  }

  [[nodiscard]] cupti::launch_position get_launch_position() const override {
    return {sequence.get_last_number(), sequence.get_conditional_count(), 1};
  }

  [[nodiscard]] bool has_failed() const noexcept override { return false; }

  /// Logs a launch in the open regions, whose record is in buffer number `buffer_number`, from 1.
  cupti::activity launch_kernel(gputime::duration start, gputime::duration length,
                                std::uint64_t buffer_number = 1) {
    gputime::intercept::cupti_callback::observed_launch launch;
    launch.correlation_id = ++last_correlation_id;
    launch.is_kernel = true;
    sequence.add_launch(launch.correlation_id);
    auto& thread = static_cast<cupti::cupti_thread_backend&>(recorder.backends.get(*this));
    if (auto* target = gputime::core::find_attribution_target(recorder.stack)) {
      const std::lock_guard guard{recorder.sink.lock};
      gputime::core::attribute_operation(target, thread, 0);
      thread.add_launch({launch, buffer_number, 0, 1});
    }
    cupti::activity kernel;
    kernel.correlation_id = launch.correlation_id;
    kernel.has_timestamps = true;
    kernel.start_time += start;
    kernel.end_time = kernel.start_time + length;
    kernel.name = &kernel_name;
    return kernel;
  }

  const std::string kernel_name = "kernel";
  std::uint32_t last_correlation_id = 0;
  cupti::thread_backend_list threads;
  cupti::unattributed_results unattributed{shared.tracing};
  cupti::launch_sequence sequence;
  cupti::activity_correlator correlator{threads, unattributed, sequence};
};

}  // namespace

TEST_CASE("a region's span and busy time do not depend on the order of delivery") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    correlator_fixture fixture;
    std::vector<cupti::activity> activities;
    auto& outer = fixture.open_gpu_region("outer");
    for (int i = 0; i < 10; ++i) {
      auto& inner = fixture.open_gpu_region("inner");
      activities.push_back(fixture.launch_kernel(i * 100us, 30us));
      activities.push_back(fixture.launch_kernel(i * 100us + 20us, 30us));
      fixture.recorder.close_region(inner);
    }
    fixture.recorder.close_region(outer);

    std::ranges::shuffle(activities, random);
    const std::size_t split = random() % activities.size();
    fixture.correlator.correlate_activities(std::span{activities}.first(split), 0);
    CHECK(fixture.get_region("outer").untimed == 1);
    fixture.correlator.correlate_activities(std::span{activities}.subspan(split), 1);

    const gputime::region region = fixture.get_region("outer");
    CHECK(region.backend == gputime::backend_kind::cupti_activity);
    CHECK(region.gpu.value().total == 950us);
    CHECK(region.busy.value() == 500us);
    CHECK(region.operations.empty());
    CHECK(fixture.get_region("inner").operations.at(0).calls == 20);
    CHECK(fixture.correlator.get_backlog() == 0);
  }
}

TEST_CASE("an activity that no region launched is listed outside regions") {
  correlator_fixture fixture;
  std::vector activities{fixture.launch_kernel(0us, 30us)};
  fixture.recorder.close_region(fixture.open_gpu_region("empty"));
  fixture.correlator.correlate_activities(activities, 1);

  CHECK(fixture.get_region("empty").gpu.value().total == 0us);
  const gputime::region outside =
      fixture.unattributed.root.children.at(0)->get_record(0).accumulator.summarize({});
  CHECK(outside.kind == gputime::region_kind::loose);
  CHECK(outside.gpu.value().total == 30us);
}

TEST_CASE("dropped records leave untimed only the invocations that could have had one") {
  correlator_fixture fixture;
  std::vector<cupti::activity> activities;
  for (const std::uint64_t buffer_number : {1, 2}) {
    auto& frame = fixture.open_gpu_region("region");
    activities.push_back(fixture.launch_kernel(buffer_number * 100us, 30us, buffer_number));
    fixture.recorder.close_region(frame);
  }
  fixture.correlator.on_records_dropped(1);
  fixture.correlator.correlate_activities(activities, 2);

  const gputime::region region = fixture.get_region("region");
  CHECK(region.untimed_by.at(gputime::untimed_cause::dropped) == 1);
  CHECK(region.gpu.value().total == 30us);
}

TEST_CASE("an asynchronous invocation is untimed if its records may be incomplete") {
  correlator_fixture fixture;
  auto& frame =
      fixture.recorder.open_region("request", fixture.stream.get_handle(), &fixture.source, true);
  std::vector activities{fixture.launch_kernel(0us, 30us)};
  gputime::untimed_cause expected_cause = gputime::untimed_cause::dropped;
  SECTION("dropped") { fixture.correlator.on_records_dropped(1); }
  SECTION("conditional") {
    fixture.sequence.count_conditional_launch();
    expected_cause = gputime::untimed_cause::conditional;
  }
  SECTION("without timestamps") {
    activities.front().has_timestamps = false;
    expected_cause = activities.front().missing_timestamp_cause = gputime::untimed_cause::fault;
  }
  fixture.recorder.close_region(frame);
  fixture.correlator.correlate_activities(activities, 1);
  CHECK(fixture.get_region("request").untimed_by.at(expected_cause) == 1);
}

TEST_CASE("launch numbers keep increasing when correlation ids wrap around") {
  cupti::launch_sequence sequence;
  for (const std::uint32_t id : {0x7000'0000U, 0xE000'0000U, 0xFFFF'FFFFU, 2U, 1U}) {
    sequence.add_launch(id);
  }
  CHECK(sequence.get_last_number() == 0x1'0000'0002);
  CHECK(sequence.get_number(0xFFFF'FFFFU) == 0xFFFF'FFFF);
}

TEST_CASE("an invocation that is pending when results are taken is wholly in one profile") {
  correlator_fixture fixture;
  std::vector<cupti::activity> activities;
  for (const bool is_deferred : {false, true}) {
    fixture.shared.defers_invocations = is_deferred;
    auto& frame = fixture.open_gpu_region("region");
    activities.push_back(fixture.launch_kernel(0us, is_deferred ? 50us : 30us));
    fixture.recorder.close_region(frame);
  }
  const gputime::region timed_out = fixture.take_regions().at(0);
  CHECK(timed_out.calls == 1);
  CHECK(timed_out.untimed == 1);

  fixture.correlator.correlate_activities(activities, 1);
  const gputime::region deferred = fixture.take_regions().at(0);
  CHECK(deferred.kind == gputime::region_kind::gpu);
  CHECK(deferred.calls == 1);
  CHECK(deferred.gpu.value().first.value() == 50us);
  CHECK(deferred.host.has_value());
  CHECK(fixture.recorder.tree.get_root().children.empty());
}

TEST_CASE("a buffer is complete only once all earlier ones are, and is reused zeroed") {
  cupti::buffer_pool pool;
  std::uint8_t* const first = pool.acquire_buffer();
  std::uint8_t* const second = pool.acquire_buffer();
  first[0] = 1;
  pool.release_buffer(second, 0);
  CHECK(pool.get_completed_count() == 0);
  pool.release_buffer(first, 1);
  CHECK(pool.get_completed_count() == 2);

  REQUIRE(pool.acquire_buffer() == first);
  CHECK(first[0] == 0);
  pool.release_buffer(first, 0);
}
