// The default clock: libraries' operations, and when CUPTI's callbacks are attached.
#include <gputime/gputime.hpp>

#include <simulator/shared_library.hpp>
#include <simulator/sim.hpp>
#include <support/finding_assertions.hpp>
#include <support/library_settings.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <map>
#include <random>
#include <string>

using namespace std::chrono_literals;
namespace library = sim::shared_library;

namespace {

cudaStream_t prewarm_with_default_clock() {
  test::select_clock(gputime::gpu_clock::automatic);
  cudaStream_t stream = test::make_prewarmed_stream();
  library::launch_spin(0us, stream);
  cudaDeviceSynchronize();
  return stream;
}

/// Makes calls with host work around a library's launch, and returns the true time of one.
sim::duration call_library_in_regions(cudaStream_t stream, int call_count) {
  sim::duration true_time{};
  for (int i = 0; i < call_count; ++i) {
    GPUTIME_REGION("library", stream);
    sim::advance_host_time(50us);
    true_time = library::launch_spin(10us, stream).get_duration();
    sim::advance_host_time(50us);
  }
  return true_time;
}

void check_library_time(sim::duration true_time, bool is_plain) {
  const gputime::statistics statistics = test::get_gpu_statistics(gputime::snapshot(), "library");
  CHECK(statistics.upper_bound.median == !is_plain);
  CHECK(statistics.min > true_time - 300ns);
  if (is_plain) CHECK(statistics.median < true_time + 300ns);
}

void run_own_launches(cudaStream_t stream, int call_count) {
  for (int i = 0; i < call_count; ++i) {
    GPUTIME_REGION("own", stream);
    for (int j = 0; j < 20; ++j) test::launch_spin(0us, stream);
  }
}

void replay_in_regions(test::captured_graph& graph, cudaStream_t stream, int call_count) {
  for (int i = 0; i < call_count; ++i) {
    GPUTIME_REGION("graph", stream);
    graph.replay();
    cudaStreamSynchronize(stream);
  }
}

}  // namespace

TEST_CASE("a library's launch has a plain time under the default clock", "[callbacks]") {
  check_library_time(call_library_in_regions(prewarm_with_default_clock(), 20), true);
  CHECK(gputime::snapshot().observed == "cupti");
  CHECK_THAT(test::format_table(gputime::snapshot()), test::contains_text("all launches"));
}

TEST_CASE("GPUTIME_CLOCK=events never subscribes, and bounds a library's launch", "[callbacks]") {
  check_library_time(call_library_in_regions(test::make_prewarmed_stream(), 20), false);
  CHECK(sim::get_cupti_status().subscription_count == 0);
  CHECK_THAT(test::format_table(gputime::snapshot()), test::contains_text("own launches"));
}

TEST_CASE("the default clock falls back to the wrappers if another tool holds CUPTI",
          "[callbacks]") {
  sim::get_cupti_config().has_other_subscriber = true;
  check_library_time(call_library_in_regions(prewarm_with_default_clock(), 20), false);
  CHECK(gputime::snapshot().observed == "wrappers");
  CHECK(gputime::snapshot().findings.empty());
}

TEST_CASE("a fatal error in CUPTI never makes a library's work disappear", "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  call_library_in_regions(stream, 5);
  {
    GPUTIME_REGION("library", stream);
    sim::raise_cupti_fatal_error();
    library::launch_spin(10us, stream);
  }
  check_library_time(call_library_in_regions(stream, 20), false);
  CHECK(gputime::snapshot().observed == "wrappers");
}

TEST_CASE("a blocking dot product ends with its copy", "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  sim::duration true_time{};
  for (int i = 0; i < 20; ++i) {
    GPUTIME_REGION("library", stream);
    true_time = library::compute_dot_product(10us, stream).get_duration();
  }
  const gputime::statistics statistics = test::get_gpu_statistics(gputime::snapshot(), "library");
  CHECK_FALSE(statistics.upper_bound.median);
  CHECK(statistics.median == test::approx_duration{true_time, 3us});
}

TEST_CASE("callbacks pause in a loop of the program's own launches, and resume for a library",
          "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  run_own_launches(stream, 1'000);
  const std::uint64_t callback_count = sim::get_cupti_status().callback_count;
  run_own_launches(stream, 1'000);
  CHECK(sim::get_cupti_status().callback_count == callback_count);
  CHECK_FALSE(test::get_gpu_statistics(gputime::snapshot(), "own").upper_bound.median);

  cudaStreamSynchronize(stream);
  check_library_time(call_library_in_regions(stream, 20), true);
}

TEST_CASE("CUPTI is detached from a graph loop, but only while no kernel runs", "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  test::captured_graph graph{stream};
  test::launch_spin(20us, stream);
  graph.end_capture();
  library::launch_spin(200ms, library::create_stream());
  replay_in_regions(graph, stream, 4'000);
  CHECK(sim::get_cupti_status().finalization_count == 0);
  replay_in_regions(graph, stream, 4'000);
  CHECK(sim::get_cupti_status().finalization_count == 1);

  const sim::duration true_time = call_library_in_regions(stream, 5);
  check_library_time(true_time, false);
  cudaDeviceSynchronize();
  gputime::reset();
  check_library_time(call_library_in_regions(stream, 20), true);
}

TEST_CASE("without prewarming, CUPTI is attached after a device synchronization", "[callbacks]") {
  test::select_clock(gputime::gpu_clock::automatic);
  cudaStream_t stream = test::make_stream();
  call_library_in_regions(stream, 3);
  cudaStreamSynchronize(stream);
  CHECK(sim::get_cupti_status().subscription_count == 0);
  cudaDeviceSynchronize();
  check_library_time(call_library_in_regions(stream, 20), true);
}

TEST_CASE("under a budget, every timed call has its library operations", "[callbacks]") {
  test::set_budget(0.01);
  cudaStream_t stream = prewarm_with_default_clock();
  check_library_time(call_library_in_regions(stream, 5'000), true);
  const auto region = gputime::snapshot().regions.at(0);
  CHECK(region.untimed > 4'000);
  CHECK(region.anchored == region.calls - region.untimed);
}

TEST_CASE("regions around dependent launches are sampled, so that the kernels still overlap",
          "[callbacks]") {
  sim::get_device_config(0).timing.dependent_launch_overlap = 15us;
  cudaStream_t stream = prewarm_with_default_clock();
  const auto run_chains = [&](const char* name, bool has_children) {
    const sim::time_point start_time = sim::now();
    for (int i = 0; i < 100; ++i) {
      GPUTIME_REGION(name, stream);
      for (int j = 0; j < 50; ++j) {
        if (!has_children) {
          test::launch_dependent_spin(35us, stream);
          continue;
        }
        GPUTIME_REGION("kernel", stream);
        test::launch_dependent_spin(35us, stream);
      }
      cudaStreamSynchronize(stream);
    }
    return sim::now() - start_time;
  };
  const sim::duration plain_wall_time = run_chains("plain", false);
  CHECK(run_chains("nested", true) < 1.02 * plain_wall_time);
  const gputime::profile profile = gputime::snapshot();
  const gputime::duration true_time = test::get_gpu_statistics(profile, "plain").median;
  CHECK(test::get_gpu_statistics(profile, "nested").median ==
        test::approx_duration{true_time, 0.01 * true_time});
  CHECK_FALSE(test::get_gpu_statistics(profile, "nested").upper_bound.median);
  CHECK(test::get_region(profile, "nested/kernel").calls == 5'000);
  CHECK(test::get_region(profile, "nested/kernel").estimated_gpu);
}

TEST_CASE("a region that uses many short-lived streams spans all of them", "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  sim::interval span{};
  {
    GPUTIME_REGION("requests", stream);
    for (int i = 0; i < 5'000; ++i) {
      cudaStream_t request_stream = test::make_stream();
      test::launch_spin(200us, request_stream);
      span = {i == 0 ? sim::get_last_operation().start : span.start, sim::get_last_operation().end};
      cudaStreamSynchronize(request_stream);
      cudaStreamDestroy(request_stream);
    }
  }
  CHECK(test::get_gpu_statistics(gputime::snapshot(), "requests").total ==
        test::approx_duration{span.get_duration(), 100us});
  CHECK(sim::get_live_event_count() < 8'000);
}

TEST_CASE("a call whose operations are all on another device is untimed", "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  GPUTIME_CHECK(cudaSetDevice(1));
  {
    GPUTIME_REGION("elsewhere", stream);
    test::launch_spin(1ms);
  }
  test::check_untimed(test::get_region(gputime::snapshot(), "elsewhere"), 1,
                      gputime::untimed_cause::moved);
}

TEST_CASE("a stream from before the first region gets no event after each launch", "[callbacks]") {
  cudaStream_t side_stream = test::make_stream();
  {
    GPUTIME_REGION("unnamed stream");
    for (int i = 0; i < 1'000; ++i) test::launch_spin(1us, side_stream);
  }
  CHECK(sim::get_call_count("cuEventRecord") < 20);
}

TEST_CASE("any mix of launches, host work and waits gives the span or a true bound",
          "[callbacks][property]") {
  const bool has_callbacks = GENERATE(true, false);
  if (has_callbacks) prewarm_with_default_clock();
  // The clock is fixed by now, but an error ends the callbacks as surely as another setting.
  if (!has_callbacks) sim::raise_cupti_fatal_error();
  cudaStream_t named_stream = test::make_stream();
  cudaStream_t side_stream = test::make_stream();
  gputime::reset();

  constexpr int region_count = 300;
  std::map<std::string, sim::duration> true_times;
  for (int seed = 0; seed < region_count; ++seed) {
    const std::string name = std::to_string(seed) + (has_callbacks ? "" : " unobserved");
    for (int call = 0; call < 4; ++call) {
      std::mt19937 generator{static_cast<unsigned>(seed)};
      const auto generate_time = [&] { return std::chrono::microseconds{1U << generator() % 8}; };
      cudaDeviceSynchronize();
      if (generator() % 2 == 0) test::launch_spin(generate_time(), named_stream);
      sim::interval span{sim::time_point::max(), sim::time_point::min()};
      GPUTIME_REGION(name, named_stream);
      for (auto step_count = 1 + generator() % 5; step_count > 0; --step_count) {
        const auto action = generator() % 6;
        if (action == 0) sim::advance_host_time(generate_time());
        if (action == 1) cudaStreamSynchronize(named_stream);
        if (action == 2) library::launch_spin(generate_time(), named_stream);
        if (action > 2)
          test::launch_spin(generate_time(), action == 3 ? side_stream : named_stream);
        if (action < 2) continue;
        span = {std::min(span.start, sim::get_last_operation().start),
                std::max(span.end, sim::get_last_operation().end)};
      }
      true_times[name] = span.start < span.end ? span.get_duration() : sim::duration{};
    }
  }

  int plain_count = 0;
  const gputime::profile profile = gputime::snapshot();
  for (const auto& [name, true_time] : true_times) {
    CAPTURE(name, true_time);
    const gputime::statistics statistics = test::get_gpu_statistics(profile, name);
    // The truth includes the events before synchronizations, whose cost is subtracted.
    const gputime::duration tolerance = 500ns + std::min<gputime::duration>(0.15 * true_time, 6us);
    CHECK(statistics.median > true_time - tolerance);
    if (statistics.upper_bound.median) continue;
    ++plain_count;
    CHECK(statistics.median < true_time + 1us + 0.01 * true_time);
  }
  CHECK(plain_count > (has_callbacks ? 0.95 : 0.3) * region_count);
}

TEST_CASE("a region that is usually empty keeps its rare library call", "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  cudaStream_t library_stream = test::make_stream();
  constexpr int call_count = 20'000;
  for (int i = 1; i <= call_count; ++i) {
    test::launch_spin(0us, stream);
    GPUTIME_REGION("checkpoint", stream);
    if (i == call_count) library::launch_spin(500us, library_stream);
  }
  CHECK(test::get_gpu_statistics(gputime::snapshot(), "checkpoint").max > 500us);
}

TEST_CASE("a captured copy does not wait for earlier regions", "[callbacks]") {
  cudaStream_t stream = prewarm_with_default_clock();
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, sizeof(int)));
  for (int i = 0; i < 10; ++i) test::launch_in_region("queued", 10ms, stream);
  test::captured_graph graph{stream};
  int value = 0;
  const sim::time_point start_time = sim::now();
  GPUTIME_CHECK(cudaMemcpyAsync(&value, memory, sizeof value, cudaMemcpyDeviceToHost, stream));
  CHECK(sim::now() - start_time < 100us);
  graph.end_capture();
}

TEST_CASE("attaching CUPTI between two streams' operations is not GPU time", "[callbacks]") {
  test::select_clock(gputime::gpu_clock::automatic);
  cudaStream_t stream = test::make_stream();
  cudaStream_t other_stream = test::make_stream();
  test::launch_spin(0us, stream);
  call_library_in_regions(stream, 1);  // Requests the attachment.
  {
    GPUTIME_REGION("both", stream);
    test::launch_spin(10us, stream);
    cudaDeviceSynchronize();
    test::launch_spin(10us, other_stream);
  }
  cudaDeviceSynchronize();
  REQUIRE(sim::get_cupti_status().has_subscriber);
  CHECK(test::get_gpu_statistics(gputime::snapshot(), "both").total < 100us);
}
