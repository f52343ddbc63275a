// A region's time runs from its first operation to its last, whatever else its scope contains.
#include <gputime/gputime.hpp>

#include <support/finding_assertions.hpp>
#include <support/platform.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

using namespace std::chrono_literals;

namespace {

constexpr std::uint64_t anchored_call_count = 30;

/// Makes calls of the region "work" on `stream`, which is idle or busy as each begins.
gputime::profile run_anchored_calls(cudaStream_t stream, bool is_busy,
                                    const std::function<void()>& body) {
  body();
  GPUTIME_CHECK(cudaDeviceSynchronize());
  gputime::reset();
  for (std::uint64_t i = 0; i < anchored_call_count; ++i) {
    if (is_busy) test::launch_spin(300us, stream);
    {
      GPUTIME_REGION("work", stream);
      body();
    }
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  return gputime::snapshot();
}

void check_plain_median(const gputime::profile& profile, std::chrono::nanoseconds spin_duration) {
  const gputime::region& region = test::get_region(profile, "work");
  test::check_timed(region, anchored_call_count, spin_duration);
  CHECK_FALSE(region.gpu->upper_bound.median);
}

void check_fault_keeps_calls(const std::function<cudaError_t(cudaStream_t)>& wait_for_stream) {
  test::skip_without_gpu();
  test::make_prewarmed_stream();
  cudaStream_t stream = test::make_stream(cudaStreamDefault);
  for (int i = 0; i < 100; ++i) test::launch_in_region("work", 1ms, stream);
  test::launch_faulting_kernel(stream);
  CHECK(wait_for_stream(stream) != cudaSuccess);
  CHECK(test::count_timed_calls(test::get_region(gputime::snapshot(), "work")) >= 95);
}

}  // namespace

TEST_CASE("a region that ends in a synchronization has a plain time", "[anchoring]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  const bool is_busy = GENERATE(false, true);
  check_plain_median(run_anchored_calls(stream, is_busy,
                                        [&] {
                                          test::launch_spin(20us, stream);
                                          cudaStreamSynchronize(stream);
                                        }),
                     20us);
}

TEST_CASE("several launches on an idle stream have a plain time", "[anchoring]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  check_plain_median(run_anchored_calls(stream, false,
                                        [&] {
                                          for (int i = 0; i < 3; ++i)
                                            test::launch_spin(30us, stream);
                                        }),
                     3 * 30us + 2 * (test::kernel_overhead + 1us));
}

TEST_CASE("host work before and after a launch is not GPU time", "[anchoring][auto]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  const std::chrono::microseconds work_before = GENERATE(0us, 4us, 150us);
  const std::chrono::microseconds work_after = GENERATE(0us, 150us);
  CAPTURE(work_before, work_after);
  check_plain_median(run_anchored_calls(stream, false,
                                        [&] {
                                          test::busy_wait(work_before);
                                          test::launch_spin(10us, stream);
                                          test::busy_wait(work_after);
                                        }),
                     10us);
}

TEST_CASE("launches that bypass the wrappers count, with host work around them",
          "[anchoring][auto]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, 4));
  const auto set_memory = TEST_DRIVER(cuMemsetD8Async);
  const gputime::profile profile = run_anchored_calls(stream, false, [&] {
    test::busy_wait(100us);
    set_memory(reinterpret_cast<CUdeviceptr>(memory), 0, 4, stream);
    test::busy_wait(100us);
  });
  const gputime::statistics statistics = test::get_gpu_statistics(profile, "work");
  CHECK_FALSE(statistics.upper_bound.median);
  CHECK(statistics.median > 100ns);
  CHECK(statistics.median < 3us);
}

TEST_CASE("work on a stream that the region does not name counts", "[anchoring]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  cudaStream_t side_stream = test::make_stream();
  const bool is_busy = GENERATE(false, true);
  check_plain_median(run_anchored_calls(stream, is_busy,
                                        [&] {
                                          test::launch_spin(500us, side_stream);
                                          test::launch_spin(10us, stream);
                                        }),
                     500us);
}

TEST_CASE("a host function before or after the work is not GPU time", "[anchoring][auto]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  const bool is_first = GENERATE(false, true);
  const auto launch_host_function = [&] {
    GPUTIME_CHECK(
        cudaLaunchHostFunc(stream, [](void*) { std::this_thread::sleep_for(1ms); }, nullptr));
  };
  check_plain_median(run_anchored_calls(stream, true,
                                        [&] {
                                          if (is_first) launch_host_function();
                                          test::launch_spin(100us, stream);
                                          if (!is_first) launch_host_function();
                                        }),
                     100us);
}

TEST_CASE("a wait for another stream before the work is not GPU time", "[anchoring][auto]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  cudaStream_t producer_stream = test::make_stream();
  for (std::uint64_t i = 0; i < anchored_call_count; ++i) {
    test::launch_spin(400us, producer_stream);
    GPUTIME_REGION("work", stream);
    test::wait_for_stream(stream, producer_stream);
    test::launch_spin(50us, stream);
  }
  check_plain_median(gputime::snapshot(), 50us);
}

TEST_CASE("launches that a region captures are not its operations", "[anchoring][auto][events]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  check_plain_median(run_anchored_calls(stream, false,
                                        [&] {
                                          test::launch_spin(20us, stream);
                                          test::captured_graph graph{stream};
                                          for (int i = 0; i < 20; ++i)
                                            test::launch_spin(1us, stream);
                                          graph.end_capture();
                                        }),
                     20us);
}

TEST_CASE("a tiny memset is not an empty region", "[anchoring]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, 4));
  const bool is_busy = GENERATE(false, true);
  const gputime::profile profile =
      run_anchored_calls(stream, is_busy, [&] { cudaMemsetAsync(memory, 0, 4, stream); });
  test::check_no_finding(profile, "empty-region");
  CHECK(test::get_gpu_statistics(profile, "work").median > 100ns);
  CHECK(test::get_gpu_statistics(profile, "work").median < 3us);
}

TEST_CASE("reading back a scalar takes the time of the copy, not of the wait", "[anchoring]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, sizeof(double)));
  const bool is_busy = GENERATE(false, true);
  const gputime::profile profile = run_anchored_calls(stream, is_busy, [&] {
    double value = 0;
    cudaMemcpyAsync(&value, memory, sizeof value, cudaMemcpyDeviceToHost, stream);
  });
  const gputime::statistics statistics = test::get_gpu_statistics(profile, "work");
  CHECK_FALSE(statistics.upper_bound.median);
  CHECK(statistics.median > 500ns);
  CHECK(statistics.median < 3500ns);
}

TEST_CASE("a stream that is created and destroyed inside a region counts", "[anchoring]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  const bool is_wrapped = GENERATE(false, true);
  const gputime::profile profile = run_anchored_calls(stream, false, [&] {
    CUstream temporary = nullptr;
    if (is_wrapped) temporary = test::make_stream();
    if (!is_wrapped) TEST_DRIVER(cuStreamCreate)(&temporary, CU_STREAM_NON_BLOCKING);
    test::launch_spin(2ms, temporary);
    if (is_wrapped) cudaStreamDestroy(temporary);
    if (!is_wrapped) TEST_DRIVER(cuStreamDestroy)(temporary);
  });
  test::check_timed(test::get_region(profile, "work"), anchored_call_count, 2ms);
}

TEST_CASE("a linked stopwatch excludes host work and a synchronization",
          "[anchoring][auto][events]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  int plain_count = 0;
  for (int i = 0; i < 20; ++i) {
    gputime::stopwatch watch{stream};
    test::busy_wait(100us);
    test::launch_spin(50us, stream);
    cudaStreamSynchronize(stream);
    const bool is_accurate = watch.elapsed() > 49us && watch.elapsed() < 53us;
    if (is_accurate && !watch.is_upper_bound()) ++plain_count;
  }
  CHECK(plain_count > 15);
}

TEST_CASE("a fault loses only the calls that finished just before it", "[anchoring][events]") {
  check_fault_keeps_calls([](cudaStream_t) { return cudaDeviceSynchronize(); });
}

TEST_CASE("a fault during a blocking copy loses only the last calls", "[anchoring][events]") {
  test::skip_without_gpu();
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, sizeof(int)));
  check_fault_keeps_calls([memory](cudaStream_t) {
    int value = 0;
    return cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost);
  });
}

TEST_CASE("a fault during a wait for an event loses only the last calls", "[anchoring][events]") {
  check_fault_keeps_calls([](cudaStream_t stream) {
    cudaEvent_t event = nullptr;
    GPUTIME_CHECK(cudaEventCreate(&event));
    GPUTIME_CHECK(cudaEventRecord(event, stream));
    return cudaEventSynchronize(event);
  });
}
