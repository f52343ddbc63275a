#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <vector>

#include "backends/cuda_event/event_backend.hpp"
#include "backends/graph_timestamp/graph_backend.hpp"
#include "backends/graph_timestamp/replay_ring.hpp"
#include "unit/backends/stream_fixture.hpp"

using namespace std::chrono_literals;

namespace {

namespace graph = gputime::backends::graph_timestamp;

/// A ring, written as the end kernel would.
struct ring_fixture {
  void write_replay(std::int64_t elapsed_ns, std::uint64_t running_count = 1) {
    entries[end_count % graph::ring_capacity] = {graph::exact_duration_offset + elapsed_ns,
                                                 (end_count << 32U) | (end_count + running_count)};
    ++end_count;
  }

  std::optional<graph::replay> read_next() { return reader.read_next(graph::replay_ring{entries}); }

  std::vector<graph::ring_entry> entries{graph::ring_capacity};
  std::uint64_t end_count = 0;
  graph::replay_reader reader;
};

struct graph_fixture : unit_test::stream_fixture {
  graph_fixture() {
    shared.stream_backend = &event_backend;
    shared.capture_backend = &backend;
    gputime::detail::calibrate_if_idle(context);
  }
  graph_fixture(const graph_fixture&) = delete;
  graph_fixture& operator=(const graph_fixture&) = delete;

  /// Captures "outer" around "inner" around one kernel, replays that and reads the results.
  void capture_and_replay(gputime::duration kernel_duration, int replay_count,
                          bool fails_outer = false) {
    CUstream handle = stream.get_handle();
    cudaGraph_t captured = nullptr;
    cudaGraphExec_t executable = nullptr;
    REQUIRE(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal) == cudaSuccess);
    auto& outer = open_gpu_region("outer");
    run_kernel_in_region("inner", kernel_duration);
    outer.metadata.bytes = 1'000;
    if (fails_outer) recorder.on_check_failed(cudaErrorInvalidValue, "cudaErrorInvalidValue");
    recorder.close_region(outer);
    REQUIRE(cudaStreamEndCapture(handle, &captured) == cudaSuccess);
    REQUIRE(cudaGraphInstantiate(&executable, captured, 0) == cudaSuccess);
    for (int i = 0; i < replay_count; ++i)
      REQUIRE(cudaGraphLaunch(executable, handle) == cudaSuccess);
    stream.synchronize();
    backend.flush_host_results();
  }

  gputime::backends::cuda_event::event_backend event_backend{shared};
  graph::graph_backend backend{shared.limits};
};

}  // namespace

TEST_CASE("a ring gives each replay once, in order, as it wraps around") {
  ring_fixture ring;
  for (std::int64_t elapsed_ns = 0; elapsed_ns < 5'000; ++elapsed_ns) {
    REQUIRE_FALSE(ring.read_next().has_value());
    ring.write_replay(elapsed_ns);
    const graph::replay replay = ring.read_next().value();
    REQUIRE(replay.outcome == graph::replay_outcome::exact);
    REQUIRE(replay.elapsed == std::chrono::nanoseconds{elapsed_ns});
  }
}

TEST_CASE("a ring counts the replays that were overwritten") {
  ring_fixture ring;
  for (std::size_t i = 0; i < graph::ring_capacity + 3; ++i) ring.write_replay(100);
  std::size_t overwritten_count = 0;
  std::size_t exact_count = 0;
  while (const auto replay = ring.read_next()) {
    ++(replay->outcome == graph::replay_outcome::overwritten ? overwritten_count : exact_count);
  }
  CHECK(overwritten_count == 3);
  CHECK(exact_count == graph::ring_capacity);
}

TEST_CASE("a ring gives no duration for two instances that ran at once") {
  ring_fixture ring;
  ring.write_replay(100, 2);
  ring.write_replay(100);
  ring.write_replay(100);
  CHECK(ring.read_next().value().outcome == graph::replay_outcome::overlapped);
  CHECK(ring.read_next().value().outcome == graph::replay_outcome::overlapped);
  CHECK(ring.read_next().value().outcome == graph::replay_outcome::exact);
}

TEST_CASE("the graph backend times each replay, less the timestamp kernels inside") {
  graph_fixture fixture;
  fixture.backend.prepare_context(fixture.context);
  fixture.capture_and_replay(20us, 5);

  const gputime::duration expected = 20us + sim::get_device_config(0).timing.kernel_overhead;
  for (const char* name : {"outer", "inner"}) {
    CAPTURE(name);
    const gputime::region region = fixture.get_region(name);
    CHECK(region.kind == gputime::region_kind::graph);
    CHECK(region.backend == gputime::backend_kind::graph_timestamp);
    CHECK(region.calls == 5);
    CHECK(region.gpu.value().median == test::approx_duration{expected, 300ns});
  }
}

TEST_CASE("a capture in a context that was not prepared is untimed") {
  graph_fixture fixture;
  fixture.capture_and_replay(20us, 5);
  const gputime::region region = fixture.get_region("inner");
  CHECK(region.calls == 1);
  CHECK(region.untimed_by.at(gputime::untimed_cause::captured) == 1);
}

TEST_CASE("the replays of a capture with a failed check keep its declared work") {
  graph_fixture fixture;
  fixture.backend.prepare_context(fixture.context);
  fixture.capture_and_replay(20us, 5, true);
  const gputime::region region = fixture.get_region("outer");
  CHECK(region.failed == 1);
  CHECK(region.gpu.value().bytes.value().amount == 5'000);
}
