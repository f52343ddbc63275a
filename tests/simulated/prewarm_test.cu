// Compiled alone, so that there are several source files to prewarm.
// Initialization on simulated machines with eight GPUs, no GPU or an unsupported architecture.
#include <gputime/gputime.hpp>

#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/child_process.hpp>
#include <support/kernels.cuh>
#include <support/platform.hpp>

#include <cmath>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using Catch::Detail::stringify;
using test::approx_duration;
using test::contains_text;
using test::get_region;

namespace {

/// Checks that the errors from prewarming and from a checked launch both contain `advice`, and that
/// the program can continue without a GPU.
void check_no_usable_gpu(const std::string& advice) {
  const auto report = gputime::prewarm_all_devices();
  CHECK_FALSE(report.ok());
  CHECK(report.devices.empty());
  CHECK_THAT(stringify(report), contains_text("no GPU") && contains_text(advice));

  const auto error = test::catch_error([] { GPUTIME_LAUNCH(test::launch_spin(0us)); });
  CHECK_THAT(error.what(), contains_text(advice) && !contains_text("already pending"));
  CHECK(error.device() == -1);
  {
    GPUTIME_REGION("on the CPU");
    sim::advance_host_time(1ms);
  }
  const auto cpu_region = get_region(gputime::snapshot(), "on the CPU");
  CHECK_FALSE(cpu_region.gpu.has_value());
  CHECK(cpu_region.host.value().total == approx_duration{1ms, 10us});
}

}  // namespace

TEST_CASE("prewarming initializes devices concurrently and absorbs the start-up cost",
          "[prewarm]") {
  const sim::timing_model& timing = sim::get_device_config(0).timing;
  const auto report = gputime::prewarm_all_devices();
  INFO(report);
  REQUIRE(report.ok());
  CHECK(sim::get_devices_with_context().size() == 8);
  CHECK(report.driver == approx_duration{sim::get_machine_config().driver_init_cost, 1ms});
  CHECK(report.total <
        report.driver + timing.context_creation_cost + 25ms + report.devices[0].kernel_loading);
  for (const auto& device : report.devices) {
    CHECK(device.context == approx_duration{timing.context_creation_cost, 1ms});
  }

  {
    GPUTIME_REGION("library init");
    GPUTIME_CHECK(cudaFree(nullptr));
    test::launch_spin(10us);
  }
  CHECK(get_region(gputime::snapshot(), "library init").host.value().total < 20us);
  CHECK(gputime::prewarm_all_devices().total < 100us);
}

TEST_CASE("after prewarming, no thread waits for context creation", "[prewarm]") {
  sim::get_machine_config().serialize_context_creation = true;
  REQUIRE(gputime::prewarm_all_devices().ok());
  std::vector<std::thread> threads(8);
  int next_device = 0;
  for (std::thread& thread : threads) {
    thread = std::thread{[device = next_device++] {
      const auto start = sim::now();
      cudaSetDevice(device);
      gputime::scoped_timer timer{"build matrix"};
      test::launch_spin(50ms);
      timer.stop();
      timer.tag((sim::now() - start) / 1ms);  // The thread's start-up time, in milliseconds.
      cudaDeviceSynchronize();
    }};
  }
  for (std::thread& thread : threads) thread.join();

  const auto profile = gputime::snapshot();
  CHECK(profile.devices.size() == 8);
  for (int device = 0; device < 8; ++device) {
    const auto build_region = get_region(profile, "build matrix", device);
    CHECK(build_region.slowest_tag.value() == 0);
    CHECK(build_region.gpu.value().total == approx_duration{50ms, 10us});
    CHECK(build_region.host.value().total == approx_duration{50ms, 100us});
  }
}

TEST_CASE("each prewarming function creates contexts only on the requested devices", "[prewarm]") {
  CHECK(gputime::devices().size() == 8);
  CHECK(sim::get_devices_with_context().empty());
  CHECK(gputime::prewarm_devices({2, 5}).ok());
  CHECK(sim::get_devices_with_context() == std::vector{2, 5});

  setenv("LOCAL_RANK", "11", 1);
  CHECK(gputime::prewarm_local_rank_device().devices.at(0).device == 3);
  CHECK(sim::get_devices_with_context() == std::vector{2, 3, 5});

  GPUTIME_CHECK(cudaSetDevice(6));
  CHECK(gputime::prewarm_current_device().devices.at(0).device == 6);
  CHECK(sim::get_devices_with_context() == std::vector{2, 3, 5, 6});
}

TEST_CASE("prewarming counts the kernels that it loads from several files", "[prewarm]") {
  const auto report = gputime::prewarm_current_device();
  const std::size_t source_file_count = sim::get_loaded_module_count(0);
  // One kernel identifies each source file.
  const std::size_t internal_kernel_count = source_file_count;
  CHECK(source_file_count >= 2);
  CHECK(report.devices.at(0).kernels >= 4);
  CHECK(report.devices.at(0).kernels == sim::get_loaded_kernel_count(0) - internal_kernel_count);

  const auto start = sim::now();
  test::launch_spin(0us);
  CHECK(sim::now() - start < 2 * sim::get_device_config(0).timing.launch_cost);
}

TEST_CASE("a device in exclusive use by another process does not block the others", "[prewarm]") {
  sim::get_device_config(1).context_creation_error = cudaErrorDevicesUnavailable;
  const auto report = gputime::prewarm_devices({0, 1, 2});
  CHECK(report.devices.at(0).ready);
  CHECK_THAT(stringify(report.devices.at(1)),
             contains_text("not ready") && contains_text("exclusive mode"));
  CHECK(report.devices.at(2).ready);
  CHECK(cudaPeekAtLastError() == cudaSuccess);
}

TEST_CASE("a kernel built for another architecture is reported as failed, not as fast",
          "[prewarm]") {
  sim::get_device_config(0).has_kernel_image = false;
  sim::get_device_config(0).major = 6;
  sim::get_device_config(0).minor = 1;
  const auto check_mismatch_message = [](const std::string& message) {
    CHECK_THAT(message, contains_text("The device is sm_61") && contains_text("built for sm_") &&
                            contains_text("-arch=sm_61"));
  };
  const auto report = gputime::prewarm_current_device();
  CHECK_FALSE(report.ok());
  check_mismatch_message(report.devices.at(0).problem);
  check_mismatch_message(test::catch_error([] { GPUTIME_LAUNCH(test::launch_spin(1ms)); }).what());

  float* output = nullptr;
  GPUTIME_CHECK(cudaMalloc(&output, sizeof(float)));
  gputime::poison(output, 1);
  for (int i = 0; i < 10; ++i) {
    GPUTIME_REGION("add");
    test::launch_spin(1ms);
  }
  const auto add_region = get_region(gputime::snapshot(), "add");
  CHECK(add_region.failed == 10);
  CHECK(add_region.error == "cudaErrorNoKernelImageForDevice");
  CHECK_FALSE(add_region.gpu.has_value());
  CHECK(std::isnan(*output));  // Simulated device memory is host memory.
}

TEST_CASE("prewarming reports that the machine has no device", "[prewarm]") {
  sim::get_machine_config().device_count = 0;
  check_no_usable_gpu("CUDA_VISIBLE_DEVICES");
  CHECK(gputime::devices().empty());
  CHECK_THAT(
      test::run_process({test::get_program_path("core_loop")}, {"SIM_DEVICES=0"}).standard_error,
      contains_text("no GPU to prewarm"));
}

TEST_CASE("prewarming reports that no driver is installed", "[prewarm]") {
  sim::get_machine_config().driver_version = 0;
  check_no_usable_gpu("No NVIDIA driver was found");
}

TEST_CASE("prewarming reports the version of an outdated driver", "[prewarm]") {
  sim::get_machine_config().driver_version = 11'040;
  check_no_usable_gpu("The driver supports CUDA 11.4");
}
