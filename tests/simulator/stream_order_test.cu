// Tests of how the simulator orders dependent launches, host functions and memory operations.
#include <catch2/catch_test_macros.hpp>
#include <simulator/shared_library.hpp>
#include <simulator/sim.hpp>
#include <support/workload.cuh>

#include <chrono>
#include <cstdint>
#include <thread>

using namespace std::chrono_literals;

TEST_CASE("simulator: dependent kernels overlap, unless an event lies between them") {
  cudaStream_t stream = test::make_stream();
  cudaEvent_t event = nullptr;
  GPUTIME_CHECK(cudaEventCreate(&event));
  const sim::timing_model& timing = sim::get_device_config(0).timing;
  const auto launch = [&](sim::duration spin_duration) {
    test::launch_dependent_spin(spin_duration, stream);
    return sim::get_last_operation();
  };
  const sim::interval first = launch(100us);
  const sim::interval second = launch(100us);
  CHECK(second.start == first.end - timing.dependent_launch_overlap);
  CHECK(launch(0us).end == second.end);
  GPUTIME_CHECK(cudaEventRecord(event, stream));
  CHECK(launch(100us).start == second.end + timing.kernel_to_event + timing.event_to_kernel);
}

TEST_CASE("simulator: a host function delays its stream, and not the submitting thread") {
  cudaStream_t stream = test::make_stream();
  test::launch_spin(0us, stream);
  const sim::time_point submission_time = sim::now();
  GPUTIME_CHECK(
      cudaLaunchHostFunc(stream, [](void*) { std::this_thread::sleep_for(1ms); }, nullptr));
  test::launch_spin(0us, stream);
  CHECK(sim::now() - submission_time < 20us);
  CHECK(sim::get_last_operation().start - submission_time > 1ms);
}

TEST_CASE("simulator: stream-ordered memory takes no GPU time, and a tiny memset little") {
  cudaStream_t stream = test::make_stream();
  test::launch_spin(0us, stream);
  const sim::interval kernel = sim::get_last_operation();
  const std::uint64_t initial_wait_count = sim::get_wait_count();
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMallocAsync(&memory, 4, stream));
  CHECK(sim::get_last_operation().end == kernel.end);
  GPUTIME_CHECK(cudaMemsetAsync(memory, 0, 4, stream));
  CHECK(sim::get_last_operation().get_duration() < kernel.get_duration());
  GPUTIME_CHECK(cudaFreeAsync(memory, stream));
  CHECK(sim::get_wait_count() == initial_wait_count);
}

TEST_CASE("simulator: a prefetch runs at the speed of the bus") {
  constexpr std::size_t size = 250'000;
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMallocManaged(&memory, size));
#if CUDA_VERSION >= 13000
  GPUTIME_CHECK(cudaMemPrefetchAsync(memory, size, {cudaMemLocationTypeDevice, 0}, 0));
#else
  GPUTIME_CHECK(cudaMemPrefetchAsync(memory, size, 0));
#endif
  CHECK(sim::get_last_operation().get_duration() == 10'960ns);
}

TEST_CASE("simulator: the shared library's dot product blocks until its copy has ended") {
  const sim::interval execution =
      sim::shared_library::compute_dot_product(50us, sim::shared_library::create_stream());
  CHECK(execution.get_duration() > 50us);
  CHECK(sim::now() > execution.end);
}
