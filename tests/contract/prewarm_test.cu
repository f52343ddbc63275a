#include <gputime/gputime.hpp>

#include <support/assertions.hpp>
#include <support/kernels.cuh>
#include <support/platform.hpp>

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

using namespace std::chrono_literals;
using Catch::Detail::stringify;
using test::contains_text;

// Not in an unnamed namespace, which nvcc's generated code confuses with the one in `test`.
static __global__ void empty_kernel() {}

namespace {

/// If `empty_kernel` were loaded lazily, its launch would wait for the running kernel to finish.
bool is_kernel_preloaded() {
  test::launch_spin(test::long_kernel_duration);
  GPUTIME_LAUNCH(empty_kernel<<<1, 1>>>());
  test::busy_wait(1ms);
  return test::is_stream_busy();
}

}  // namespace

TEST_CASE("prewarming initializes every device and reports each start-up phase", "[prewarm]") {
  test::skip_without_gpu();
  const auto report = gputime::prewarm_all_devices();
  INFO(report);
  REQUIRE(report.ok());
  const auto devices = gputime::devices();
  REQUIRE(report.devices.size() == devices.size());
  CHECK(report.driver > 0ns);
  CHECK(report.devices.front().first_launch > 0ns);

  std::set<std::string> uuids;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const auto& status = report.devices[i];
    CHECK(status.device == devices[i].ordinal);
    CHECK(status.name == devices[i].name);
    CHECK(status.calibrated);
    CHECK(status.problem.empty());
    CHECK(status.kernels > 3);  // This file has three, and the other files count too.
    CHECK(status.context > 1ms);
    CHECK(report.total >= report.driver + status.context + status.kernel_loading);
    CHECK_THAT(stringify(report), contains_text(status.name + ") is ready: context"));
    CHECK_THAT(stringify(devices[i]),
               contains_text(devices[i].name) && contains_text(devices[i].uuid));
    CHECK(uuids.insert(devices[i].uuid).second);
  }
}

TEST_CASE("prewarming loads the kernels once, and again only after a device reset", "[prewarm]") {
  test::skip_without_gpu();
  const auto first = gputime::prewarm_current_device();
  REQUIRE(first.ok());
  const auto second = gputime::prewarm_current_device();
  REQUIRE(second.ok());
  CHECK(second.total < first.total / 4);
  CHECK(second.devices[0].kernels == first.devices[0].kernels);
  CHECK(is_kernel_preloaded());

  GPUTIME_CHECK(cudaDeviceReset());
  const auto after_reset = gputime::prewarm_current_device();
  INFO(after_reset);
  REQUIRE(after_reset.ok());
  CHECK(after_reset.devices[0].calibrated);
  CHECK(after_reset.devices[0].calibration > 1ms);
  CHECK(is_kernel_preloaded());
}

TEST_CASE("prewarming preserves the caller's current device and pending error", "[prewarm]") {
  test::skip_without_gpu();
  const int last_device = gputime::devices().back().ordinal;
  GPUTIME_CHECK(cudaSetDevice(last_device));
  test::leave_error_pending();

  // The checked launch would throw if the caller's error were also pending on the worker thread.
  CHECK(gputime::prewarm_all_devices([](int) { GPUTIME_LAUNCH(test::launch_spin(0us)); }).ok());
  int current_device = -1;
  GPUTIME_CHECK(cudaGetDevice(&current_device));
  CHECK(current_device == last_device);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

TEST_CASE("prewarming in the background runs a warm-up with each device current",
          "[prewarm][events]") {
  test::skip_without_gpu();
  std::vector<int> current_devices(gputime::devices().size(), -1);
  auto future_report = gputime::prewarm_all_devices_async([&current_devices](int device) {
    GPUTIME_CHECK(cudaGetDevice(&current_devices.at(static_cast<std::size_t>(device))));
    test::busy_wait(5ms);
  });
  const auto report = future_report.get();
  REQUIRE(report.ok());
  for (std::size_t i = 0; i < current_devices.size(); ++i) {
    CHECK(current_devices[i] == static_cast<int>(i));
    CHECK(report.devices.at(i).warm_up >= 5ms);
  }
}

TEST_CASE("an exception from a warm-up is reported in its device's status", "[prewarm][events]") {
  test::skip_without_gpu();
  const auto report =
      gputime::prewarm_devices({0}, [](int) { throw std::runtime_error{"warm-up failed"}; });
  CHECK_FALSE(report.ok());
  CHECK_THAT(stringify(report), contains_text("is not ready: warm-up failed"));
  CHECK_FALSE(gputime::prewarm_devices({0}, [](int) { throw 1; }).ok());
  CHECK(gputime::prewarm_devices({0}).ok());
}

TEST_CASE("an invalid ordinal gets an error status and the other devices are prewarmed",
          "[prewarm][events]") {
  test::skip_without_gpu();
  const auto report = gputime::prewarm_devices({-1, 0, 999, 0});
  CHECK_FALSE(report.ok());
  REQUIRE(report.devices.size() == 3);
  CHECK_THAT(report.devices[0].problem, contains_text("no such device"));
  CHECK(report.devices[1].ready);
  CHECK_THAT(report.devices[2].problem, contains_text("no such device"));
  CHECK(cudaPeekAtLastError() == cudaSuccess);
}
