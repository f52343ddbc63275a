// Work that is not a region's, yet delays its streams: through the legacy stream's implicit
// synchronization, or from another thread.
#include <gputime/gputime.hpp>

#include <support/assertions.hpp>
#include <support/platform.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <chrono>
#include <thread>
#include <utility>

using namespace std::chrono_literals;

namespace {

constexpr int interference_call_count = 21;

void sleep_in_stream(void* /*data*/) { std::this_thread::sleep_for(2ms); }

/// The count varies, so that gputime cannot predict the last kernel. The median is 6, or 130 µs.
void launch_varying_kernels(int call_index, cudaStream_t stream) {
  for (int i = 0; i < 5 + call_index % 3; ++i) test::launch_spin(20us, stream);
}

template <class Function>
void run_on_new_thread(const Function& function) {
  std::thread{[&] {
    GPUTIME_CHECK(cudaSetDevice(0));
    function();
  }}.join();
}

/// Calls `body(call_index)` in the region "work", and returns the region's statistics.
template <class Body>
gputime::statistics time_interfered_calls(cudaStream_t stream, const Body& body) {
  for (int i = 0; i < interference_call_count; ++i) {
    {
      GPUTIME_REGION("work", stream);
      body(i);
    }
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  return test::get_gpu_statistics(gputime::snapshot(), "work");
}

/// The true time is at least 100 µs, and the interfering work takes at least 1 ms.
void check_excluded_or_bounded(const gputime::statistics& statistics) {
  CHECK(statistics.median > 100us);
  CHECK((statistics.median < 200us || statistics.upper_bound.median));
}

}  // namespace

TEST_CASE("work on an implicitly synchronized stream between two regions is in neither",
          "[interference]") {
  test::skip_without_gpu();
  test::make_prewarmed_stream();
  cudaStream_t stream = test::make_stream(cudaStreamDefault);
  cudaStream_t other_stream = cudaStreamLegacy;
  if (GENERATE(false, true)) std::swap(stream, other_stream);
  gputime::reset();
  for (int i = 0; i < interference_call_count; ++i) {
    test::launch_in_region("before", 10us, stream);
    test::launch_spin(500us, other_stream);
    test::launch_in_region("work", 10us, stream);
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  test::check_timed(test::get_region(gputime::snapshot(), "work"), interference_call_count, 10us,
                    test::launch_latency_tolerance);
}

TEST_CASE("a host function on the legacy stream is not GPU time of a blocking stream",
          "[interference]") {
  test::skip_without_gpu();
  test::make_prewarmed_stream();
  cudaStream_t stream = test::make_stream(cudaStreamDefault);
  check_excluded_or_bounded(time_interfered_calls(stream, [&](int call_index) {
    launch_varying_kernels(call_index, stream);
    GPUTIME_CHECK(cudaLaunchHostFunc(cudaStreamLegacy, sleep_in_stream, nullptr));
  }));
}

TEST_CASE("another thread's host function is not GPU time", "[interference]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  check_excluded_or_bounded(time_interfered_calls(stream, [&](int call_index) {
    launch_varying_kernels(call_index, stream);
    run_on_new_thread([&] { GPUTIME_CHECK(cudaLaunchHostFunc(stream, sleep_in_stream, nullptr)); });
  }));
}

TEST_CASE("another thread's kernel on a stream that the region does not name is not its time",
          "[interference][auto]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  cudaStream_t shared_stream = test::make_stream();
  check_excluded_or_bounded(time_interfered_calls(stream, [&](int call_index) {
    launch_varying_kernels(call_index, shared_stream);
    run_on_new_thread([&] { test::launch_in_region("other", 1ms, shared_stream); });
  }));
}

TEST_CASE("a new thread's first launch counts in a region on the legacy stream", "[interference]") {
  test::skip_without_gpu();
  test::make_prewarmed_stream();
  const gputime::statistics statistics =
      time_interfered_calls(cudaStreamLegacy, [](int /*call_index*/) {
        std::thread{[] { test::launch_spin(500us, cudaStreamLegacy); }}.join();
      });
  CHECK(statistics.min > 490us);
}

TEST_CASE("a region that names no stream does not serialize the streams that it uses",
          "[interference]") {
  test::skip_without_gpu();
  test::make_prewarmed_stream();
  std::array<cudaStream_t, 4> streams{};
  for (cudaStream_t& stream : streams) stream = test::make_stream(cudaStreamDefault);
  for (int round = 0; round < 5; ++round) {
    {
      GPUTIME_REGION("all", streams.front());
      for (cudaStream_t stream : streams) {
        GPUTIME_REGION("one", cudaStreamLegacy);
        test::launch_spin(2ms, stream);
      }
    }
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  const gputime::profile profile = gputime::snapshot();
  CHECK(test::get_gpu_statistics(profile, "all").median < 3ms);
  test::check_timed(test::get_region(profile, "all/one"), 20, 2ms, test::launch_latency_tolerance);
}
