// Measurements that only the CUPTI backend provides. These test cases select it themselves.
#include <gputime/gputime.hpp>
#include <support/finding_assertions.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <optional>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using namespace test;
using gputime::scoped_timer;
using gputime::snapshot;

namespace stencil {

template <class T, int Radius>
__global__ void relax(T* /*grid*/) {}

}  // namespace stencil

namespace {

cudaStream_t make_stream_under_cupti() {
  skip_without_gpu();
  select_cupti();
  return make_prewarmed_stream();
}

gputime::profile get_cupti_profile() {
  GPUTIME_CHECK(cudaDeviceSynchronize());
  gputime::profile profile = snapshot();
  REQUIRE(profile.clock == "cupti");
  return profile;
}

/// The tolerance covers the overhead of a few kernels and, on the real GPU, noise.
approx_duration make_expected_time(gputime::duration time) {
  return {time, is_simulated() ? 10us : 100us};
}

gputime::operation get_operation(const gputime::region& region, std::string_view name) {
  std::string names;
  for (const gputime::operation& operation : region.operations) {
    if (operation.name == name) return operation;
    names += operation.name + '\n';
  }
  FAIL("no operation named " << name << " among\n" << names);
  return {};
}

/// Checks the kernels launched directly in the region at `path`. Their durations are powers of two
/// in milliseconds, so `expected_total` identifies which kernels were attributed to it.
void check_kernels(const gputime::profile& profile, std::string_view path,
                   std::uint64_t expected_count, gputime::duration expected_total) {
  CAPTURE(path);
  const gputime::operation kernels = get_operation(get_region(profile, path), "test::spin_kernel");
  CHECK(kernels.calls == expected_count);
  CHECK(kernels.total == make_expected_time(expected_total));
}

}  // namespace

TEST_CASE("an operation on any stream is attributed to its thread's open region", "[cupti]") {
  cudaStream_t stream = make_stream_under_cupti();
  cudaStream_t other_stream = make_stream();
  captured_graph captured{other_stream};
  launch_spin(1ms, other_stream);
  launch_spin(2ms, other_stream);
  captured.end_capture();

  launch_spin(1ms, stream);
  {
    GPUTIME_HOST_REGION("host");
    launch_spin(2ms, stream);
    scoped_timer timer{"first", stream};
    launch_spin(4ms, other_stream);
    std::thread{[&] {
      launch_spin(2ms, make_stream());
      launch_in_region("helper", 8ms, other_stream);
    }}.join();
    timer.next("second");
    captured.replay(2);
    launch_spin(1ms, nullptr);
    timer.stop();
    launch_spin(16ms, stream);
  }
  launch_spin(4ms, other_stream);

  const gputime::profile profile = get_cupti_profile();
  check_kernels(profile, outside_regions_name, 3, 7ms);
  check_kernels(profile, "host", 2, 18ms);
  check_kernels(profile, "host/first", 1, 4ms);
  check_kernels(profile, "host/second", 5, 7ms);
  check_kernels(profile, "helper", 1, 8ms);
  CHECK(profile.regions.size() == 5);

  CHECK(get_gpu_statistics(profile, "host/first").total == make_expected_time(4ms));
  CHECK(get_region(profile, "host").kind == gputime::region_kind::host);
  CHECK_FALSE(get_region(profile, "host").gpu);
  const gputime::region outside = get_region(profile, outside_regions_name);
  CHECK(outside.kind == gputime::region_kind::loose);
  CHECK(count_timed_calls(outside) == 3);
  CHECK(outside.gpu.value().total == make_expected_time(7ms));
  CHECK_FALSE(outside.host);
  CHECK(profile.dropped_records == 0);
}

TEST_CASE("a timer that ends out of order or on another thread gets no later launches", "[cupti]") {
  cudaStream_t stream = make_stream_under_cupti();
  std::optional<scoped_timer> first{std::in_place, "first", stream};
  launch_spin(1ms, stream);
  std::optional<scoped_timer> second{std::in_place, "second", stream};
  launch_spin(2ms, stream);
  first.reset();
  launch_spin(4ms, stream);
  second.reset();
  {
    GPUTIME_REGION("outer", stream);
    first.emplace("cross-thread", stream);
    launch_spin(8ms, stream);
    std::thread{[&] { first.reset(); }}.join();
    launch_spin(16ms, stream);
  }

  const gputime::profile profile = get_cupti_profile();
  check_kernels(profile, "first", 1, 1ms);
  check_kernels(profile, "second", 2, 6ms);
  check_kernels(profile, "outer/cross-thread", 1, 8ms);
  check_kernels(profile, "outer", 1, 16ms);
  CHECK(get_region(profile, "first").busy.value() == make_expected_time(3ms));
  CHECK(get_region(profile, "outer").busy.value() == make_expected_time(24ms));
  CHECK(profile.regions.size() == 4);
}

TEST_CASE("kernels still overlap, and busy time counts neither overlap nor gaps", "[cupti]") {
  cudaStream_t first_stream = make_stream_under_cupti();
  cudaStream_t second_stream = make_stream();
  {
    GPUTIME_REGION("whole", first_stream);
    busy_wait(5ms);
    {
      GPUTIME_REGION("overlap", first_stream);
      launch_spin(100ms, first_stream);
      launch_spin(20ms, second_stream);
    }
    GPUTIME_CHECK(cudaDeviceSynchronize());
    busy_wait(30ms);
    launch_in_region("after a gap", 10ms, second_stream);
    busy_wait(50ms);
  }

  const gputime::profile profile = get_cupti_profile();
  check_kernels(profile, "whole/overlap", 2, 120ms);
  CHECK(get_gpu_statistics(profile, "whole/overlap").total == make_expected_time(100ms));
  CHECK(get_region(profile, "whole/overlap").busy.value() == make_expected_time(100ms));
  CHECK(get_region(profile, "whole").busy.value() == make_expected_time(110ms));
  CHECK(get_gpu_statistics(profile, "whole").total ==
        approx_duration{140ms, is_simulated() ? 20us : 20'000us});
  CHECK(get_region(profile, "whole").operations.empty());
  for (const gputime::region& region : profile.regions) CHECK(region.bounded == 0);
  CHECK_THAT(format_table(profile),
             contains_text("busy") && contains_text("test::spin_kernel") && !contains_text("≤"));
}

TEST_CASE("operations have demangled names, launch shapes and byte counts, sorted by time",
          "[cupti]") {
  cudaStream_t stream = make_stream_under_cupti();
  constexpr std::size_t bytes = 1 << 20;
  char* device_memory = nullptr;
  char* pinned_memory = nullptr;
  std::vector<char> pageable_memory(bytes);
  GPUTIME_CHECK(cudaMalloc(&device_memory, 2 * bytes));
  GPUTIME_CHECK(cudaMallocHost(&pinned_memory, bytes));
  for (unsigned i = 1; i <= 3; ++i) {
    GPUTIME_REGION("step", stream);
    stencil::relax<float, 4><<<dim3{5, 6, 7}, dim3{8, 4, 2}, 0, stream>>>(nullptr);
    spin_kernel<<<i, 32, 0, stream>>>(i == 2 ? 9'000'000 : 3'000'000);
    GPUTIME_CHECK(cudaMemsetAsync(device_memory, 0, 1'000, stream));
    GPUTIME_CHECK(cudaMemcpyAsync(device_memory, pinned_memory, bytes, cudaMemcpyDefault, stream));
    GPUTIME_CHECK(cudaMemcpyAsync(device_memory + bytes, device_memory, bytes / 2,
                                  cudaMemcpyDefault, stream));
    GPUTIME_CHECK(cudaMemcpy(pageable_memory.data(), device_memory, 100, cudaMemcpyDefault));
  }

  const gputime::profile profile = get_cupti_profile();
  CHECK(profile.regions.size() == 1);  // The kernels that prewarming launches are excluded.
  const gputime::region step_region = get_region(profile, "step");
  REQUIRE(step_region.operations.size() == 6);
  CHECK(std::is_sorted(step_region.operations.begin(), step_region.operations.end(),
                       [](const auto& a, const auto& b) { return a.total > b.total; }));

  const gputime::operation relax = get_operation(step_region, "stencil::relax<float, 4>");
  CHECK(relax.kind == gputime::operation_kind::kernel);
  CHECK(relax.shape.value() == gputime::launch_shape{{5, 6, 7}, {8, 4, 2}});
  CHECK_FALSE(relax.shapes_differ);

  const gputime::operation spin_operation = get_operation(step_region, "test::spin_kernel");
  CHECK(spin_operation.min == make_expected_time(3ms));
  CHECK(spin_operation.mean() == make_expected_time(5ms));
  CHECK(spin_operation.max == make_expected_time(9ms));
  CHECK(spin_operation.shape.value() == gputime::launch_shape{{2, 1, 1}, {32, 1, 1}});
  CHECK(spin_operation.shapes_differ);

  const auto check_transfer = [&](std::string_view name, gputime::operation_kind kind,
                                  std::uint64_t bytes_per_call) {
    CAPTURE(name);
    const gputime::operation transfer = get_operation(step_region, name);
    CHECK(transfer.kind == kind);
    CHECK(transfer.calls == 3);
    CHECK(transfer.bytes == 3 * bytes_per_call);
    CHECK(transfer.min > 0ns);
    CHECK_FALSE(transfer.shape);
  };
  check_transfer("memset", gputime::operation_kind::memset, 1'000);
  check_transfer("copy pinned host to device", gputime::operation_kind::copy, bytes);
  check_transfer("copy device to device", gputime::operation_kind::copy, bytes / 2);
  check_transfer("copy device to pageable host", gputime::operation_kind::copy, 100);
}

TEST_CASE("reset also discards operations, including those that have not started", "[cupti]") {
  cudaStream_t stream = make_stream_under_cupti();
  launch_in_region("warm-up", long_kernel_duration, stream);
  launch_spin(1ms, stream);
  {
    GPUTIME_REGION("open", stream);
    launch_in_region("step", 2ms, stream);
    gputime::reset();
    launch_in_region("step", 4ms, stream);
  }
  launch_spin(8ms, stream);

  const gputime::profile profile = get_cupti_profile();
  CHECK(profile.regions.size() == 3);
  check_kernels(profile, "open/step", 1, 4ms);
  check_kernels(profile, outside_regions_name, 1, 8ms);
  CHECK(get_region(profile, "open").busy.value() == make_expected_time(6ms));
}

TEST_CASE("a failed launch adds no operation, and fails its call even if the error is cleared",
          "[cupti]") {
  cudaStream_t stream = make_stream_under_cupti();
  for (int i = 0; i < 4; ++i) {
    GPUTIME_REGION("step", stream);
    launch_spin(1ms, stream);
    if (i == 1) launch_invalid_kernel(stream);
    cudaGetLastError();
  }
  launch_invalid_kernel(stream);
  const std::string error = cudaGetErrorName(cudaGetLastError());

  const gputime::profile profile = get_cupti_profile();
  check_kernels(profile, "step", 4, 4ms);
  CHECK(get_region(profile, "step").failed == 1);
  CHECK(get_region(profile, "step").error == error);
  CHECK(get_gpu_statistics(profile, "step").total == make_expected_time(3ms));
  CHECK(get_region(profile, outside_regions_name).calls == 1);
  CHECK(get_region(profile, outside_regions_name).failed == 1);
  CHECK(get_region(profile, outside_regions_name).operations.empty());
}

TEST_CASE("stopwatch and measure work under CUPTI, and their internal kernels are excluded",
          "[cupti]") {
  cudaStream_t stream = make_stream_under_cupti();
  std::uint64_t run_count = 0;
  const auto result = gputime::measure([&run_count](cudaStream_t measured_stream) {
    launch_spin(1ms, measured_stream);
    ++run_count;
  });
  CHECK(result.median == make_expected_time(1ms));
  {
    GPUTIME_REGION("step", stream);
    launch_spin(5ms, stream);
    gputime::stopwatch watch{stream};
    launch_spin(2ms, stream);
    watch.stop();
    CHECK(watch.elapsed() == make_expected_time(2ms));
  }

  const gputime::profile profile = get_cupti_profile();
  CHECK(count_operations(get_region(profile, "step")) == 2);
  CHECK(get_operation(get_region(profile, outside_regions_name), "test::spin_kernel").calls ==
        run_count);
  CHECK(count_operations(get_region(profile, outside_regions_name)) == run_count);
}

TEST_CASE("CUPTI measures CUDA start-up, and attributes kernel loading to a single call",
          "[cupti]") {
  skip_without_gpu();
  select_cupti();
  {
    GPUTIME_REGION("init");
    GPUTIME_CHECK(cudaFree(nullptr));
  }
  launch_in_region("first launch", 10us, nullptr);
  launch_in_region("second launch", 10us, nullptr);

  const gputime::profile profile = get_cupti_profile();
  const gputime::start_up_cost start_up = profile.start_up.value();
  CHECK(start_up.contexts.value() > 10ms);
  CHECK(*start_up.contexts < get_region(profile, "init").host.value().total);
  const gputime::region first = get_region(profile, "first launch");
  CHECK(first.loading > first.host.value().total / 10);
  CHECK(first.loading <= first.host->total);
  CHECK(start_up.loading >= first.loading);
  CHECK(get_region(profile, "second launch").loading == 0ns);
}

TEST_CASE("CUPTI may start after CUDA, and then settings.clock cannot change", "[cupti]") {
  skip_without_gpu();
  select_clock(gputime::gpu_clock::events);
  cudaStream_t stream = make_stream();
  launch_spin(1ms, stream);
  select_cupti();
  run_steps("step", stream);
  CHECK_THAT(catch_error([] { select_clock(gputime::gpu_clock::events); }).what(),
             contains_text("settings.clock"));

  const gputime::profile profile = get_cupti_profile();
  check_steps(profile, "step");
  CHECK(profile.regions.size() == 1);
  CHECK_FALSE(profile.start_up.value().contexts);
}
