// `snapshot_and_reset`, and the freeing of paths by a reset.
#include <gputime/profile.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <atomic>
#include <map>
#include <string>
#include <thread>

using namespace std::chrono_literals;
using namespace test;

TEST_CASE("snapshot_and_reset puts each concurrent call in one profile, with its GPU time") {
  constexpr std::uint64_t calls_per_thread = 3'000;
  skip_without_gpu();
  const std::array streams{make_prewarmed_stream(), make_stream()};
  std::atomic<std::size_t> running_count{streams.size()};
  const auto run_calls = [&running_count](cudaStream_t stream) {
    cudaSetDevice(0);
    for (std::uint64_t i = 0; i < calls_per_thread; ++i) {
      // Distinct names make the resets free paths.
      GPUTIME_HOST_REGION("request " + std::to_string(i));
      launch_in_region("step", 20us, stream);
      if (i % 50 == 0) std::this_thread::sleep_for(100us);
    }
    --running_count;
  };

  std::map<gputime::region_kind, std::uint64_t> timed_counts;
  std::uint64_t operation_count = 0;
  std::uint64_t untimed_count = 0;
  const auto add_profile = [&] {
    // Each simulated thread has its own clock, and no closed call may lie in this one's future.
    if (is_simulated()) std::this_thread::sleep_for(1s);
    for (const gputime::region& region : gputime::snapshot_and_reset().regions) {
      timed_counts[region.kind] += count_timed_calls(region);
      operation_count += count_operations(region);
      untimed_count += region.untimed;
    }
  };
  {
    const std::jthread first{run_calls, streams[0]};
    const std::jthread second{run_calls, streams[1]};
    while (running_count > 0) add_profile();
  }
  add_profile();

  CHECK(untimed_count == 0);
  CHECK(timed_counts[gputime::region_kind::gpu] == 2 * calls_per_thread);
  CHECK(timed_counts[gputime::region_kind::host] == 2 * calls_per_thread);
  CHECK(operation_count == (is_cupti_selected() ? 2 * calls_per_thread : 0));
  CHECK(gputime::snapshot().regions.empty());
}

TEST_CASE("freeing paths spares open regions, captured regions and the trace") {
  skip_without_gpu();
  enable_trace();
  cudaStream_t stream = make_graph_timing_stream();
  launch_spin(0us, stream);
  captured_graph captured{stream};
  launch_in_region("captured", 1ms, stream);
  captured.end_capture();
  {
    launch_spin(5ms, stream);
    GPUTIME_REGION("open", stream);
    launch_in_region("pending", 20ms, stream);
    for (int i = 0; i < 5'000; ++i) GPUTIME_HOST_REGION(std::to_string(i));
    if (GENERATE(false, true)) {
      check_timed(get_region(gputime::snapshot_and_reset(), "open/pending"), 1, 20ms);
    } else {
      gputime::reset();
    }
    enqueue_steps("step", stream);
  }
  captured.replay(3);
  GPUTIME_CHECK(cudaStreamSynchronize(stream));

  const gputime::profile profile = gputime::snapshot_and_reset();
  CHECK(get_region(profile, "open").gpu.value().total > 22ms);
  check_steps(profile, "open/step");
  check_steps(profile, "captured");
  CHECK(get_trace_events(profile, "step", track_kind::stream).size() == 3);
  CHECK(get_trace_events(profile, "pending", track_kind::stream).empty());
}
