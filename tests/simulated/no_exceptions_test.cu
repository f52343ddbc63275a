// gputime.hpp under -fno-exceptions. That translation unit is linked first, so every other test of
// this program also checks that its functions do not replace the ones that throw.
#include "no_exceptions/callers.hpp"

#include <simulator/sim.hpp>
#include <support/assertions.hpp>

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>
#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <chrono>
#include <csignal>
#include <string>

namespace no_exceptions_test {

using namespace std::chrono_literals;
using namespace test::no_exceptions;
using test::contains_text;

TEST_CASE("without exceptions, prewarming and timing work") {
  CHECK(prewarm_first_device().devices.at(0).calibrated);
  CHECK(measure_spin_kernel().median == test::approx_duration{11us, 500ns});
  CHECK(time_spin_kernel() == test::approx_duration{11us, 2us});
}

TEST_CASE("without exceptions, a device that cannot be prewarmed is reported") {
  const char* const function_name = GENERATE("cudaSetDevice", "cuFuncGetModule", "cuEventCreate");
  CAPTURE(function_name);
  sim::fail_next_calls(function_name, CUDA_ERROR_OUT_OF_MEMORY);
  const gputime::prewarmed_device device = prewarm_first_device().devices.at(0);
  CHECK_FALSE(device.ready);
  CHECK_THAT(device.problem, contains_text("MemoryAllocation") || contains_text("OUT_OF_MEMORY"));
}

TEST_CASE("without exceptions, a driver failure during calibration is reported") {
  const char* const function_name = GENERATE("cuMemAlloc", "cuStreamCreate", "cuLaunchHostFunc",
                                             "cuEventRecord", "cuStreamSynchronize");
  CAPTURE(function_name);
  sim::fail_next_calls(function_name, CUDA_ERROR_OUT_OF_MEMORY, 1'000'000);
  const gputime::prewarmed_device device = prewarm_first_device().devices.at(0);
  sim::fail_next_calls(function_name, CUDA_SUCCESS, 0);
  CHECK(device.ready);
  CHECK_FALSE(device.calibrated);
  CHECK_THAT(device.problem, contains_text("Calibration failed: CUDA_ERROR_OUT_OF_MEMORY"));
}

TEST_CASE("without exceptions, an implausible calibration leaves upper bounds") {
  sim::timing_model& timing = sim::get_device_config(0).timing;
  timing.kernel_to_event = timing.event_to_kernel = 50ns;
  const gputime::measurement result = measure_spin_kernel();
  CHECK(result.upper_bound);
  CHECK_THAT(result.notes.at(0), contains_text("Calibration failed"));
  CHECK(time_spin_kernel() >= 10us);
}

TEST_CASE("without exceptions, a failed check prints its message and aborts") {
  std::array<int, 2> pipe_descriptors{};
  REQUIRE(pipe(pipe_descriptors.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    static_cast<void>(std::signal(SIGABRT, SIG_DFL));  // Catch2 has a handler.
    dup2(pipe_descriptors[1], STDERR_FILENO);
    check_invalid_launch();
    _exit(0);
  }
  close(pipe_descriptors[1]);
  int status = 0;
  waitpid(child, &status, 0);
  std::array<char, 4096> message{};
  CHECK(read(pipe_descriptors[0], message.data(), message.size() - 1) > 0);
  close(pipe_descriptors[0]);
  CHECK(WTERMSIG(status) == SIGABRT);
  CHECK_THAT(message.data(), contains_text("launch_invalid_kernel()"));
}

}  // namespace no_exceptions_test
