// Compiled alone, because it defines GPUTIME_DISABLE.
// Regions are compiled out of this translation unit, but not out of the others in the executable.
// Every test case here therefore also verifies that error checks stay enabled.
#define GPUTIME_DISABLE
#include <gputime/gputime.hpp>

#include <support/assertions.hpp>
#include <support/child_process.hpp>
#include <support/kernels.cuh>
#include <support/platform.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

using namespace std::chrono_literals;
using test::catch_error;
using test::contains_text;

namespace {

template <class T, int N>
__global__ void templated_kernel(T /*unused*/) {}

}  // namespace

TEST_CASE("a failed check reports the source location, expression, device and advice",
          "[check][events]") {
  test::skip_without_gpu();
  GPUTIME_CHECK(cudaSetDevice(0));
  void* memory = nullptr;
  constexpr std::size_t byte_count = test::oversized_allocation_bytes;
  const int line = __LINE__ + 1;
  const auto error = catch_error([&] { GPUTIME_CHECK(cudaMalloc(&memory, byte_count)); });

  CHECK(error.file() == __FILE__);
  CHECK(error.line() == line);
  CHECK(error.expression() == "cudaMalloc(&memory, byte_count)");
  CHECK(error.code() == cudaErrorMemoryAllocation);
  CHECK(error.name() == "cudaErrorMemoryAllocation");
  CHECK(error.device() == 0);
  CHECK_THAT(error.what(), contains_text("check_test.cu:" + std::to_string(line)) &&
                               contains_text(error.expression()) && contains_text(error.name()) &&
                               contains_text("on device 0") && contains_text("Allocate less"));
  CHECK(cudaPeekAtLastError() == cudaSuccess);  // Otherwise the next launch reports it again.
}

TEST_CASE("a check accepts driver API statuses and preserves the runtime's last error",
          "[check][events]") {
  test::skip_without_gpu();
  test::leave_error_pending();
  GPUTIME_CHECK(CUDA_SUCCESS);
  GPUTIME_CHECK(cudaDeviceSynchronize());
  const auto error = catch_error([] { GPUTIME_CHECK(CUDA_ERROR_OUT_OF_MEMORY); });
  CHECK(error.name() == "CUDA_ERROR_OUT_OF_MEMORY");
  CHECK_THAT(error.what(), contains_text("Allocate less"));
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

TEST_CASE("a launch with an invalid configuration is reported with the device limits",
          "[check][events]") {
  test::skip_without_gpu();
  const auto error = catch_error([] { GPUTIME_LAUNCH(test::spin_kernel<<<1, 4096>>>(0)); });
  CHECK_THAT(error.what(),
             contains_text("This launch failed") && contains_text("at most 1024 threads"));
  CHECK_NOTHROW(GPUTIME_LAUNCH(test::launch_spin(0us)));
}

TEST_CASE("an error that was already pending is not attributed to a launch", "[check][events]") {
  test::skip_without_gpu();
  test::launch_invalid_kernel();
  const auto error = catch_error([] { GPUTIME_LAUNCH(test::launch_spin(0us)); });
  CHECK_THAT(error.what(),
             contains_text("already pending") && !contains_text("This launch failed"));
}

TEST_CASE("a fault is attributed to an earlier kernel unless GPUTIME_SYNC identifies it",
          "[check][events]") {
  test::skip_without_gpu();
  const auto asynchronous = test::run_process({test::get_program_path("core_loop"), "fault"});
  CHECK_THAT(asynchronous.standard_error,
             contains_text("An earlier kernel faulted") && contains_text("GPUTIME_SYNC=on"));
  const auto synchronous =
      test::run_process({test::get_program_path("core_loop"), "fault"}, {"GPUTIME_SYNC=on"});
  CHECK_THAT(synchronous.standard_error,
             contains_text("fault_kernel<<<") && contains_text("This launch faulted while it ran"));
}

TEST_CASE("a checked launch synchronizes only on request, and never inside a capture",
          "[check][events]") {
  test::skip_without_gpu();
  cudaStream_t stream = nullptr;
  GPUTIME_CHECK(cudaStreamCreate(&stream));
  GPUTIME_LAUNCH(test::launch_spin(test::long_kernel_duration, stream));
  CHECK(test::is_stream_busy(stream));

  gputime::sync_after_launch(true);
  GPUTIME_LAUNCH(test::launch_spin(10ms, stream));
  CHECK_FALSE(test::is_stream_busy(stream));

  cudaGraph_t graph = nullptr;
  GPUTIME_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  GPUTIME_LAUNCH(test::launch_spin(0us, stream));
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
}

TEST_CASE("an error handler receives the failures of every thread until it is removed",
          "[check][events]") {
  test::skip_without_gpu();
  std::vector<int> codes;
  CHECK_FALSE(gputime::on_error([&](const auto& error) { codes.push_back(error.code()); }));
  GPUTIME_CHECK(cudaErrorInvalidValue);
  std::thread{[] { GPUTIME_CHECK(cudaErrorInvalidDevice); }}.join();

  CHECK(gputime::on_error({}));
  CHECK_THROWS_AS(GPUTIME_CHECK(cudaErrorInvalidValue), gputime::error);
  CHECK(codes == std::vector<int>{cudaErrorInvalidValue, cudaErrorInvalidDevice});
}

TEST_CASE("exit_on_error prints the error and exits with the report", "[check]") {
  test::skip_without_gpu();
  const auto result = test::run_process({test::get_program_path("core_loop"), "bad-launch"});
  CHECK(result.exit_status == 1);
  CHECK(result.standard_output.empty());
  CHECK_THAT(result.standard_error, contains_text("core_loop.cu:") &&
                                        contains_text("This launch failed") &&
                                        contains_text("GPU total"));
}

TEST_CASE("poison makes exactly the given elements NaN", "[check][events]") {
  test::skip_without_gpu();
  std::array<double, 3> host_values{1, 2, 3};
  double* device_values = nullptr;
  GPUTIME_CHECK(cudaMalloc(&device_values, sizeof host_values));
  GPUTIME_CHECK(
      cudaMemcpy(device_values, host_values.data(), sizeof host_values, cudaMemcpyHostToDevice));
  gputime::poison(device_values, 2);
  GPUTIME_CHECK(
      cudaMemcpy(host_values.data(), device_values, sizeof host_values, cudaMemcpyDeviceToHost));
  CHECK(std::isnan(host_values[0]));
  CHECK(std::isnan(host_values[1]));
  CHECK(host_values[2] == 3);
}

TEST_CASE("check macros evaluate once, accept commas, shadow no name and leave else unbound",
          "[check][events]") {
  test::skip_without_gpu();
  // Variable names that error-checking macros commonly declare.
  int status = 0;
  int error = 0;
  int result = 0;
  GPUTIME_CHECK(std::integral_constant<cudaError_t, cudaSuccess>::value);
  GPUTIME_CHECK(cudaSetDevice(status++));
  GPUTIME_LAUNCH(templated_kernel<int, 4><<<1, 1>>>(error++));
  for (const bool condition : {true, false}) {
    if (condition)
      GPUTIME_CHECK(cudaSuccess);
    else
      ++result;
    if (condition)
      GPUTIME_LAUNCH(test::launch_spin(0us));
    else
      ++result;
  }
  CHECK(status == 1);
  CHECK(error == 1);
  CHECK(result == 2);
}

TEST_CASE("GPUTIME_DISABLE compiles regions out along with their arguments", "[check][events]") {
  test::skip_without_gpu();
  int evaluation_count = 0;
  {
    GPUTIME_REGION(std::to_string(++evaluation_count), cudaStreamPerThread);
    GPUTIME_HOST_REGION(std::to_string(++evaluation_count));
    gputime::scoped_timer timer{"timer"};
    timer.tag(1);
    timer.next("next");
    timer.stop();
  }
  CHECK(evaluation_count == 0);
  CHECK(gputime::snapshot().regions.empty());
}
