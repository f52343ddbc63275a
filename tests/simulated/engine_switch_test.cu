// Regions next to host-device copies, where switching between the compute and copy engines adds
// latency on a busy stream.
#include <gputime/gputime.hpp>

#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/kernels.cuh>
#include <support/library_settings.hpp>

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

using namespace std::chrono_literals;

namespace {

using work_submitter = std::function<void()>;

/// Allocates buffers, and returns a function that submits a copy of `size` bytes in direction
/// `kind`. Unless `use_explicit_kind` is set, the copy passes cudaMemcpyDefault.
work_submitter make_copy(std::size_t size, cudaMemcpyKind kind, cudaStream_t stream = nullptr,
                         bool use_explicit_kind = true) {
  void* destination = nullptr;
  void* source = nullptr;
  GPUTIME_CHECK(kind == cudaMemcpyDeviceToHost ? cudaMallocHost(&destination, size)
                                               : cudaMalloc(&destination, size));
  GPUTIME_CHECK(kind == cudaMemcpyHostToDevice ? cudaMallocHost(&source, size)
                                               : cudaMalloc(&source, size));
  return [=] {
    GPUTIME_CHECK(cudaMemcpyAsync(destination, source, size,
                                  use_explicit_kind ? kind : cudaMemcpyDefault, stream));
  };
}

work_submitter make_default_kind_copy(std::size_t size, cudaMemcpyKind kind) {
  return make_copy(size, kind, nullptr, false);
}

work_submitter make_kernel_launch(sim::duration kernel_time) {
  return [kernel_time] { test::launch_spin(kernel_time); };
}

struct timing_result {
  gputime::statistics statistics;
  sim::duration true_time;
};

/// On a busy stream, repeatedly submits `first` outside any region and then `second` in a region.
/// Returns that region's statistics and true time.
timing_result time_second_operation(const work_submitter& first, const work_submitter& second) {
  REQUIRE(gputime::prewarm_current_device().ok());
  gputime::reset();
  sim::duration true_time{};
  test::launch_spin(5ms);
  for (int i = 0; i < 40; ++i) {
    first();
    GPUTIME_REGION("second");
    second();
    true_time = sim::get_last_operation().get_duration();
  }
  cudaDeviceSynchronize();
  const auto profile = gputime::snapshot();
  CHECK(profile.findings.empty());
  return {test::get_gpu_statistics(profile, "second"), true_time};
}

}  // namespace

TEST_CASE("a short region with an engine switch has valid bounds", "[engine-switch]") {
  const work_submitter kernel = make_kernel_launch(10us);
  const work_submitter upload = make_copy(65'536, cudaMemcpyHostToDevice);
  const work_submitter download = make_copy(65'536, cudaMemcpyDeviceToHost);
  const work_submitter default_kind_upload = make_default_kind_copy(65'536, cudaMemcpyHostToDevice);
  const std::vector<std::pair<work_submitter, work_submitter>> switching_pairs{
      {upload, kernel},
      {download, kernel},
      {default_kind_upload, kernel},
      {kernel, download},
      {kernel, upload},
      {upload, download},
      {default_kind_upload, make_default_kind_copy(65'536, cudaMemcpyDeviceToHost)}};
  for (std::size_t i = 0; i < switching_pairs.size(); ++i) {
    CAPTURE(i);
    const auto [statistics, true_time] =
        time_second_operation(switching_pairs[i].first, switching_pairs[i].second);
    CHECK(statistics.upper_bound.median);
    CHECK(statistics.min > true_time + 2us);
    CHECK(statistics.at_least < 40 * (true_time + 100ns));
  }
}

TEST_CASE("copies that cause no engine switch give no upper bounds", "[engine-switch]") {
  cudaStream_t other_stream = nullptr;
  GPUTIME_CHECK(cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking));
  const work_submitter kernel = make_kernel_launch(10us);
  const work_submitter upload = make_copy(262'144, cudaMemcpyHostToDevice);
  const std::vector<std::pair<work_submitter, work_submitter>> non_switching_pairs{
      {make_copy(1024, cudaMemcpyHostToDevice), kernel},
      {make_copy(65'536, cudaMemcpyDeviceToDevice), kernel},
      {make_copy(65'536, cudaMemcpyHostToDevice, other_stream), kernel},
      {kernel, make_default_kind_copy(1 << 20, cudaMemcpyDeviceToDevice)},
      {upload, upload}};
  for (std::size_t i = 0; i < non_switching_pairs.size(); ++i) {
    CAPTURE(i);
    const auto [statistics, true_time] =
        time_second_operation(non_switching_pairs[i].first, non_switching_pairs[i].second);
    CHECK_FALSE(statistics.upper_bound.median);
    CHECK(statistics.median == test::approx_duration{true_time, 300ns});
  }
}

TEST_CASE("a region that copies and then computes switches engines between its calls",
          "[engine-switch]") {
  const work_submitter upload = make_copy(65'536, cudaMemcpyHostToDevice);
  const auto upload_and_compute = [&] {
    upload();
    test::launch_spin(10us);
  };
  CHECK(time_second_operation([] {}, upload_and_compute).statistics.upper_bound.median);
}

TEST_CASE("a copy's time stays accurate after host work that resembles a launch",
          "[engine-switch]") {
  test::select_clock(gputime::gpu_clock::automatic);
  const work_submitter upload = make_copy(65'536, cudaMemcpyHostToDevice);
  const auto prepare_and_upload = [&] {
    sim::advance_host_time(1'600ns);
    upload();
  };
  const auto [statistics, true_time] = time_second_operation([] {}, prepare_and_upload);
  CHECK(statistics.median == test::approx_duration{true_time, 300ns});
}

TEST_CASE("a copy on one device's default stream does not affect another device",
          "[engine-switch]") {
  REQUIRE(gputime::prewarm_devices({0, 1}).ok());
  const work_submitter upload = make_copy(65'536, cudaMemcpyHostToDevice);
  for (const int device : {1, 0}) {
    GPUTIME_CHECK(cudaSetDevice(device));
    test::launch_spin(5ms);
  }
  for (int i = 0; i < 40; ++i) {
    upload();
    for (const int device : {1, 0}) {
      GPUTIME_CHECK(cudaSetDevice(device));
      GPUTIME_REGION(device == 0 ? "after the upload" : "other device");
      test::launch_spin(10us);
    }
  }
  const auto profile = gputime::snapshot();
  CHECK(test::get_gpu_statistics(profile, "after the upload").upper_bound.median);
  CHECK(test::get_region(profile, "other device").bounded == 0);
}

TEST_CASE("an engine switch is negligible in a long region", "[engine-switch]") {
  const auto [statistics, true_time] =
      time_second_operation(make_copy(4, cudaMemcpyDeviceToHost), make_kernel_launch(500us));
  CHECK_FALSE(statistics.upper_bound.max);
  CHECK(statistics.median == test::approx_duration{true_time, 5us});
}

TEST_CASE("a kernel after a completed copy gets an exact time", "[engine-switch]") {
  const work_submitter upload = make_copy(65'536, cudaMemcpyHostToDevice);
  const auto upload_and_wait = [&] {
    upload();
    cudaDeviceSynchronize();
  };
  const auto [statistics, true_time] =
      time_second_operation(upload_and_wait, make_kernel_launch(10us));
  CHECK_FALSE(statistics.upper_bound.max);
  CHECK(statistics.median == test::approx_duration{true_time, 500ns});
}

TEST_CASE("copies on many untimed streams do not hide a copy on a timed stream",
          "[engine-switch]") {
  for (int i = 0; i < 50; ++i) {
    cudaStream_t other_stream = nullptr;
    GPUTIME_CHECK(cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking));
    make_copy(4, cudaMemcpyDeviceToHost, other_stream)();
  }
  CHECK(time_second_operation(make_copy(4, cudaMemcpyDeviceToHost), make_kernel_launch(10us))
            .statistics.upper_bound.median);
}
