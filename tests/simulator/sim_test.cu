// Tests of the simulator itself. Each test case needs its own process.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <simulator/sim.hpp>

#include <array>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

namespace {

__global__ void spin(long long /*ns*/) {}
__global__ void fault() {}
__global__ void by_default() {}

cudaEvent_t record_new_event(cudaStream_t stream = nullptr) {
  cudaEvent_t event = nullptr;
  REQUIRE(cudaEventCreate(&event) == cudaSuccess);
  REQUIRE(cudaEventRecord(event, stream) == cudaSuccess);
  return event;
}

cudaStream_t create_stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, flags) == cudaSuccess);
  return stream;
}

void load_spin_kernel() {
  spin<<<1, 1>>>(0);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
}

/// Allows a tolerance because a sanitizer's allocator sometimes reads the clock, which advances it.
bool is_approximately_equal(sim::duration actual, sim::duration expected) {
  return std::chrono::abs(actual - expected) < 200ns;
}

/// Returns whether the time from `start` to `end` is `expected_ns`, within the clock resolution.
bool has_elapsed_time(cudaEvent_t start, cudaEvent_t end, double expected_ns) {
  float elapsed_ms = 0;
  REQUIRE(cudaEventSynchronize(end) == cudaSuccess);
  REQUIRE(cudaEventElapsedTime(&elapsed_ms, start, end) == cudaSuccess);
  return std::abs((static_cast<double>(elapsed_ms) * 1e6) - expected_ns) <= 33;
}

/// Runs `body` in a forked child, and returns the child's wait status.
template <class Body>
int run_in_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    static_cast<void>(std::signal(SIGABRT, SIG_DFL));
    body();
    std::exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

bool was_aborted(int status) { return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT; }

sim::duration time_concurrent_context_creation() {
  REQUIRE(cuInit(0) == CUDA_SUCCESS);
  const sim::time_point start = sim::now();
  std::array<std::thread, 8> threads;
  int ordinal = 0;
  for (std::thread& thread : threads) thread = std::thread{cudaSetDevice, ordinal++};
  for (std::thread& thread : threads) thread.join();
  CHECK(sim::get_devices_with_context().size() == threads.size());
  return sim::now() - start;
}

}  // namespace

TEST_CASE("the simulator loads as libcuda.so.1 and initializes lazily", "[sim]") {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  REQUIRE(driver != nullptr);
  CHECK(dlsym(driver, "cuEventElapsedTime_v2") != nullptr);
  CHECK(sim::get_total_call_count() == 0);

  int result = 0;
  CHECK(cuDeviceGetCount(&result) == CUDA_ERROR_NOT_INITIALIZED);
  const sim::time_point start = sim::now();
  CHECK(cudaGetDevice(&result) == cudaSuccess);
  CHECK(sim::get_devices_with_context().empty());
  CHECK(cudaFree(nullptr) == cudaSuccess);
  CHECK(is_approximately_equal(sim::now() - start, 101ms + 112ms));
}

TEST_CASE("simulated event pairs have the measured bias", "[sim]") {
  load_spin_kernel();
  cudaEvent_t start = record_new_event();
  spin<<<1, 1>>>(10'000);
  CHECK(sim::get_last_operation().get_duration() == 10'960ns);
  CHECK(has_elapsed_time(start, record_new_event(), 10'960 + 4'800));

  spin<<<1, 1>>>(1'000'000);
  start = record_new_event();
  spin<<<1, 1>>>(10'000);
  cudaEvent_t end = record_new_event();
  cudaEvent_t next = record_new_event();
  float elapsed_ms = 0;
  CHECK(cudaEventElapsedTime(&elapsed_ms, start, end) == cudaErrorNotReady);
  CHECK(cudaPeekAtLastError() == cudaSuccess);
  CHECK(has_elapsed_time(start, end, 10'960 + 3'000));
  CHECK(has_elapsed_time(end, next, 1'200));
  CHECK(has_elapsed_time(next, end, -1'200));
  sim::negate_next_elapsed_time();
  CHECK(has_elapsed_time(end, next, -1'200));
}

TEST_CASE("simulated streams run concurrently unless the legacy stream orders them", "[sim]") {
  load_spin_kernel();
  spin<<<1, 1, 0, create_stream()>>>(1'000'000);
  const sim::interval first = sim::get_last_operation();
  spin<<<1, 1, 0, cudaStreamPerThread>>>(0);
  CHECK(sim::get_last_operation().end < first.end);
  record_new_event();
  spin<<<1, 1, 0, create_stream(cudaStreamNonBlocking)>>>(0);
  CHECK(sim::get_last_operation().end < first.end);
  spin<<<1, 1, 0, create_stream()>>>(0);
  CHECK(sim::get_last_operation().start > first.end);
}

TEST_CASE("a full simulated launch queue or lazy loading blocks the host", "[sim]") {
  load_spin_kernel();
  const auto wait_count = sim::get_wait_count();
  for (int i = 0; i < 1'024; ++i) spin<<<1, 1>>>(10'000'000);
  CHECK(sim::get_wait_count() == wait_count);
  spin<<<1, 1>>>(0);
  CHECK(sim::get_wait_count() == wait_count + 1);

  const sim::time_point idle_time = sim::get_last_operation().end;
  by_default<<<1, 1>>>();
  CHECK(is_approximately_equal(sim::now() - idle_time, 500us + 3'500ns));
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

TEST_CASE("simulated contexts are created concurrently", "[sim]") {
  CHECK(time_concurrent_context_creation() < 113ms);
}

TEST_CASE("simulated context creation can be serialized", "[sim]") {
  sim::get_machine_config().serialize_context_creation = true;
  CHECK(time_concurrent_context_creation() >= 8 * 112ms);
}

TEST_CASE("sleeps and timed waits advance the virtual clock", "[sim]") {
  const auto start = std::chrono::steady_clock::now();
  std::thread{[] { std::this_thread::sleep_for(24h); }}.join();
  std::mutex mutex;
  std::unique_lock lock{mutex};
  CHECK_FALSE(std::condition_variable{}.wait_for(lock, 1ms, [] { return false; }));
  CHECK(std::chrono::round<std::chrono::milliseconds>(sim::now() - start) == 24h + 1ms);
}

TEST_CASE("simulated launches can fail, and a fault is sticky until a device reset", "[sim]") {
  spin<<<1, 2'048>>>(0);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  sim::fail_next_calls("cudaLaunchKernel", cudaErrorLaunchOutOfResources);
  spin<<<1, 1>>>(0);
  CHECK(cudaGetLastError() == cudaErrorLaunchOutOfResources);

  cudaEvent_t earlier_event = record_new_event();
  fault<<<1, 1>>>();
  CHECK(cudaPeekAtLastError() == cudaSuccess);
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  CHECK(cuEventQuery(earlier_event) == CUDA_ERROR_ILLEGAL_ADDRESS);

  CUcontext context = nullptr;
  unsigned long long old_id = 0;
  unsigned long long id = 0;
  cuCtxGetCurrent(&context);
  cuCtxGetId(context, &old_id);
  cudaDeviceReset();
  CHECK(cuCtxGetId(context, &id) == CUDA_ERROR_CONTEXT_IS_DESTROYED);
  load_spin_kernel();
  CHECK(cuCtxGetId(context, &id) == CUDA_SUCCESS);
  CHECK(id != old_id);
}

TEST_CASE("cuEventQuery invalidates another thread's simulated capture unless relaxed", "[sim]") {
  const auto mode = GENERATE(cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed);
  cudaStream_t stream = create_stream();
  cudaEvent_t earlier_event = record_new_event();
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  CUstreamCaptureStatus status{};
  CHECK(cuStreamIsCapturing(nullptr, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  std::thread{[&] {
    cudaStreamCaptureMode exchanged_mode = mode;
    cudaThreadExchangeStreamCaptureMode(&exchanged_mode);
    cuEventQuery(earlier_event);
  }}.join();
  cudaGraph_t graph = nullptr;
  CHECK((cudaStreamEndCapture(stream, &graph) == cudaSuccess) ==
        (mode == cudaStreamCaptureModeRelaxed));
}

TEST_CASE("a simulated graph runs independent nodes concurrently", "[sim]") {
  cudaStream_t origin_stream = create_stream();
  cudaStream_t forked_stream = create_stream();
  cudaStreamBeginCapture(origin_stream, cudaStreamCaptureModeGlobal);
  cudaStreamWaitEvent(forked_stream, record_new_event(origin_stream));
  spin<<<1, 1, 0, origin_stream>>>(5'000);
  spin<<<1, 1, 0, forked_stream>>>(9'000);
  cudaStreamWaitEvent(origin_stream, record_new_event(forked_stream));
  spin<<<1, 1, 0, origin_stream>>>(1'000);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  REQUIRE(cudaStreamEndCapture(origin_stream, &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&exec, graph) == cudaSuccess);
  REQUIRE(cudaGraphLaunch(exec, origin_stream) == cudaSuccess);
  CHECK(sim::get_last_operation().get_duration() == 9'960ns + 300ns + 1'960ns);
}

TEST_CASE("a simulated PTX kernel receives its arguments", "[sim]") {
  std::uint64_t ns = 2'000;
  void* argument = &ns;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  REQUIRE(cudaFree(nullptr) == cudaSuccess);
  REQUIRE(cuModuleLoadData(&module, ".visible .entry gputime_spin(") == CUDA_SUCCESS);
  REQUIRE(cuModuleGetFunction(&kernel, module, "gputime_spin") == CUDA_SUCCESS);
  REQUIRE(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr) == CUDA_SUCCESS);
  CHECK(sim::get_last_operation().get_duration() == 2'960ns);
}

TEST_CASE("the simulator rejects calls after exit or fork, and stale or foreign handles", "[sim]") {
  CHECK(run_in_child([] {
          static_cast<void>(
              std::atexit([] { _exit(cudaFree(nullptr) == cudaErrorCudartUnloading ? 0 : 1); }));
          cudaFree(nullptr);
        }) == 0);
  CHECK(was_aborted(run_in_child([] {
    cudaEvent_t event = record_new_event();
    cudaDeviceReset();
    cuEventQuery(event);
  })));

  cudaEvent_t event = record_new_event();
  CHECK(was_aborted(run_in_child([] { cudaPeekAtLastError(); })));
  cudaSetDevice(1);
  CHECK(cuEventRecord(event, nullptr) == CUDA_ERROR_INVALID_HANDLE);
}
