// The core with host regions only, so no driver is called. tests/unit/backends has GPU regions.
#include "core/thread_recorder.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/recorder_pool.hpp"
#include "unit/core/recorder_fixture.hpp"

using unit_test::recorder_fixture;

TEST_CASE("every invocation is counted once, in whatever order timers close", "[core]") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    recorder_fixture fixture;
    std::vector<gputime::detail::frame*> open_frames;
    std::map<std::string, std::uint64_t> expected_counts;
    for (int step = 0; step < 200; ++step) {
      if (open_frames.empty() || (open_frames.size() < 6 && random() % 2 == 0)) {
        const std::string name(1, static_cast<char>('a' + random() % 3));
        open_frames.push_back(&fixture.open_host_region(name));
        ++expected_counts[name];
      } else {
        std::swap(open_frames[random() % open_frames.size()], open_frames.back());
        fixture.recorder.close_region(*open_frames.back());
        open_frames.pop_back();
      }
    }

    std::map<std::string, std::uint64_t> counts;
    std::uint64_t unfinished_count = 0;
    for (const gputime::region& region : fixture.list_regions(true)) {
      counts[region.path.back()] += region.calls;
      unfinished_count += region.untimed;
    }
    CHECK(counts == expected_counts);
    CHECK(unfinished_count == open_frames.size());
  }
}

TEST_CASE("overlapping timers are siblings, in whatever order and on whichever thread they close",
          "[core]") {
  constexpr std::size_t open_count = 300;  // Above `max_depth`.
  const bool uses_other_thread = GENERATE(false, true);
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed, uses_other_thread);
    std::mt19937 random{seed};
    recorder_fixture fixture;
    auto& outer = fixture.open_host_region("server");
    std::vector<gputime::detail::frame*> open_frames(open_count);
    for (int round = 0; round < 4; ++round) {
      for (auto& frame : open_frames) {
        frame = &fixture.open_host_region(random() % 2 == 0 ? "get" : "put");
      }
      std::ranges::shuffle(open_frames, random);
      for (auto* frame : open_frames) {
        uses_other_thread ? fixture.recorder.close_from_other_thread(*frame)
                          : fixture.recorder.close_region(*frame);
      }
    }
    fixture.recorder.close_region(outer);

    const std::vector<gputime::region> regions = fixture.list_regions(true);
    REQUIRE(regions.size() == 3);
    CHECK(regions[1].calls + regions[2].calls == 4 * open_count);
    for (const gputime::region& region : regions) {
      CHECK(region.path.size() == (region.path.back() == "server" ? 1 : 2));
      CHECK(region.untimed == 0);
    }
  }
}

TEST_CASE("a region whose timer outlives it keeps its other children", "[core]") {
  recorder_fixture fixture;
  for (int i = 0; i < 3; ++i) {
    auto& submit = fixture.open_host_region("submit");
    fixture.recorder.close_region(fixture.open_host_region("parse"));
    auto& request = fixture.open_host_region("request");
    fixture.recorder.close_region(submit);
    fixture.recorder.close_region(fixture.recorder.open_next_region(request, "reply"));
  }
  using path = std::vector<std::string>;
  std::vector<path> paths;
  for (const gputime::region& region : fixture.list_regions()) {
    paths.push_back(region.path);
    CHECK(region.calls == 3);
  }
  CHECK(paths ==
        std::vector{path{"submit"}, path{"submit", "parse"}, path{"request"}, path{"reply"}});
}

TEST_CASE("a thread frees the paths of another thread's reset when it next opens a region",
          "[core]") {
  recorder_fixture fixture;
  REQUIRE(fixture.recorder.try_attach_thread());
  const auto& paths = fixture.recorder.tree.get_root().children;
  fixture.recorder.close_region(fixture.open_host_region("unused"));
  auto& closed_later = fixture.open_host_region("closed later");
  std::thread{[&] { fixture.recorder.reset(true); }}.join();
  fixture.recorder.close_region(closed_later);
  CHECK(paths.size() == 2);

  gputime::core::thread_recorder::current = &fixture.recorder;
  fixture.recorder.close_region(fixture.open_host_region("closed later"));
  gputime::core::thread_recorder::current = nullptr;
  CHECK(paths.size() == 1);
  CHECK(fixture.get_region("closed later").calls == 2);
}

TEST_CASE("a reset discards closed invocations and keeps open ones", "[core]") {
  recorder_fixture fixture;
  auto& outer = fixture.open_host_region("outer");
  fixture.recorder.close_region(fixture.open_host_region("inner"));
  fixture.recorder.reset();
  fixture.recorder.close_region(outer);

  const std::vector<gputime::region> regions = fixture.list_regions();
  REQUIRE(regions.size() == 1);
  CHECK(regions[0].path == std::vector<std::string>{"outer"});
  CHECK(regions[0].calls == 1);
  CHECK(regions[0].kind == gputime::region_kind::host);
  CHECK(regions[0].backend == gputime::backend_kind::none);
}

TEST_CASE("the sink drops an invocation that was pending across a reset", "[core]") {
  gputime::core::trace_quota quota;
  gputime::core::measurement_sink sink{quota};
  gputime::core::region_record record{0};
  gputime::core::pending_invocation before_reset{.record = &record, .metadata = {}};
  gputime::core::pending_invocation after_reset = before_reset;
  sink.register_invocation(before_reset);
  sink.reset();
  record.reset();
  sink.register_invocation(after_reset);

  CHECK(sink.complete_invocation(before_reset) == nullptr);
  CHECK(record.accumulator.pending_count == 1);
  CHECK(sink.complete_invocation(after_reset) == &record.accumulator);
  CHECK(record.accumulator.pending_count == 0);
}

TEST_CASE("a recorder is reused only after its thread has detached with nothing open", "[core]") {
  gputime::core::shared_state shared;
  gputime::core::recorder_pool pool{shared};
  gputime::core::thread_recorder& first = pool.acquire_recorder();
  CHECK(&pool.acquire_recorder() != &first);

  auto& outliving_timer = first.open_region("timer", nullptr, nullptr);
  first.detach_thread();
  pool.offer_for_reuse(first);
  CHECK(&pool.acquire_recorder() != &first);
  std::thread{[&] { first.close_from_other_thread(outliving_timer); }}.join();
  pool.offer_for_reuse(first);
  CHECK(&pool.acquire_recorder() == &first);
}

TEST_CASE("merging threads gives a region the same kind and backend in either order", "[core]") {
  const auto make_accumulator = [](gputime::region_kind kind, gputime::backend_kind backend) {
    gputime::core::region_accumulator accumulator;
    gputime::core::invocation_metadata metadata;
    accumulator.metrics.kind = kind;
    if (backend == gputime::backend_kind::cupti_activity) metadata.busy_duration.emplace();
    accumulator.count_invocation(metadata);
    accumulator.add_gpu_time(backend, gputime::detail::time_sample::make_exact({}), metadata);
    return accumulator;
  };
  auto first = make_accumulator(gputime::region_kind::gpu, gputime::backend_kind::cupti_activity);
  auto second =
      make_accumulator(gputime::region_kind::graph, gputime::backend_kind::graph_timestamp);
  if (GENERATE(false, true)) std::swap(first, second);
  first.merge(second);

  const gputime::region merged = first.summarize({});
  CHECK(merged.calls == 2);
  CHECK(merged.kind == gputime::region_kind::graph);
  CHECK(merged.backend == gputime::backend_kind::mixed);
  CHECK_FALSE(merged.busy.has_value());
}
