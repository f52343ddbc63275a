#include <gputime/prewarm.hpp>
#include <gputime/stopwatch.hpp>

#include <support/assertions.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/workload.cuh>

#include <dlfcn.h>

#include <algorithm>
#include <string>
#include <vector>

using namespace std::chrono_literals;
using test::approx_duration;
using test::contains_text;

namespace {

void prewarm_device() {
  test::skip_without_gpu();
  REQUIRE(gputime::prewarm_current_device().ok());
}

std::string get_elapsed_error(gputime::stopwatch& watch) {
  return test::catch_error([&] { static_cast<void>(watch.elapsed()); }).what();
}

}  // namespace

TEST_CASE("a stopwatch on a busy stream times its own work and waits for no later work",
          "[stopwatch][events]") {
  prewarm_device();
  cudaStream_t stream = test::make_stream();
  test::launch_spin(test::long_kernel_duration, stream);
  gputime::stopwatch watch{stream};
  test::launch_spin(20ms, stream);
  test::busy_wait(1ms);  // Overlaps the queued kernels, so it adds no GPU time.
  CHECK_FALSE(watch.ready());
  watch.stop();
  test::launch_spin(test::long_kernel_duration, stream);
  watch.stop();  // A second stop() has no effect.
  CHECK_FALSE(watch.ready());

  CHECK(watch.elapsed() == approx_duration{20ms, 2ms});
  CHECK(test::is_stream_busy(stream));
  CHECK(watch.ready());
  CHECK_FALSE(watch.is_upper_bound());
}

TEST_CASE("a stopwatch initializes CUDA and times an idle stream without prewarming",
          "[stopwatch][events]") {
  test::skip_without_gpu();
  std::vector<gputime::duration> times;
  for (int i = 0; i < 9; ++i) {
    gputime::stopwatch watch;
    test::launch_spin(2ms);
    times.push_back(watch.elapsed());
  }
  std::sort(times.begin(), times.end());
  CHECK(times[4] == approx_duration{2ms, 200us});
}

TEST_CASE("a stopwatch that waited for the host unobserved gives an upper bound",
          "[stopwatch][events]") {
  test::select_clock(gputime::gpu_clock::events);
  prewarm_device();
  gputime::stopwatch watch;
  test::busy_wait(10ms);
  test::launch_spin(5us);
  CHECK(watch.is_upper_bound());
  CHECK(watch.elapsed() >= 5us);

  CHECK(gputime::stopwatch{}.elapsed() >= 0ns);
}

TEST_CASE("a stopwatch gives no time for a launch that failed", "[stopwatch][events]") {
  prewarm_device();
  gputime::stopwatch unchecked;
  test::launch_invalid_kernel();
  CHECK_THAT(get_elapsed_error(unchecked), contains_text("a CUDA call failed"));
  CHECK(cudaGetLastError() != cudaSuccess);

  gputime::stopwatch checked;
  CHECK_THROWS_AS(GPUTIME_LAUNCH(test::launch_invalid_kernel()), gputime::error);
  CHECK_THAT(get_elapsed_error(checked), contains_text("a CUDA call failed"));
}

TEST_CASE("a stopwatch that a plugin stops detects failures in the module that started it",
          "[stopwatch][events]") {
  prewarm_device();
  void* plugin = dlopen(test::get_program_path("solver.so").c_str(), RTLD_NOW);
  REQUIRE(plugin != nullptr);
  const auto stop_in_plugin =
      reinterpret_cast<void (*)(gputime::stopwatch&)>(dlsym(plugin, "stop"));
  REQUIRE(stop_in_plugin != nullptr);

  gputime::stopwatch failed;
  CHECK_THROWS_AS(GPUTIME_LAUNCH(test::launch_invalid_kernel()), gputime::error);
  stop_in_plugin(failed);
  CHECK_THAT(get_elapsed_error(failed), contains_text("a CUDA call failed"));

  gputime::stopwatch successful;
  test::launch_spin(1ms);
  stop_in_plugin(successful);
  CHECK(successful.elapsed() > 900us);
}

TEST_CASE("a stopwatch works while an earlier error is pending, and preserves that error",
          "[stopwatch][events]") {
  prewarm_device();
  test::leave_error_pending();
  gputime::stopwatch watch;
  test::launch_spin(1ms);
  CHECK(watch.elapsed() > 900us);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

TEST_CASE("a stopwatch in a capture gives no time and adds no node", "[stopwatch][events]") {
  prewarm_device();
  cudaStream_t stream = test::make_stream();
  GPUTIME_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  gputime::stopwatch watch{stream};
  test::launch_spin(1ms, stream);
  CHECK_THAT(get_elapsed_error(watch), contains_text("being captured"));

  cudaGraph_t graph = nullptr;
  std::size_t node_count = 0;
  GPUTIME_CHECK(cudaStreamEndCapture(stream, &graph));
  GPUTIME_CHECK(cudaGraphGetNodes(graph, nullptr, &node_count));
  CHECK(node_count == 1);
}

TEST_CASE("a device reset invalidates a running stopwatch but not a read or a new one",
          "[stopwatch][events]") {
  prewarm_device();
  gputime::stopwatch read;
  gputime::stopwatch unread;
  test::launch_spin(1ms);
  const gputime::duration time = read.elapsed();
  GPUTIME_CHECK(cudaDeviceReset());

  gputime::stopwatch after_reset;
  test::launch_spin(1ms);
  CHECK(after_reset.elapsed() > 900us);
  CHECK(read.elapsed() == time);
  unread.stop();
  CHECK(unread.ready());
  CHECK_THAT(get_elapsed_error(unread), contains_text("reset"));
}

TEST_CASE("stopwatches keep their times when they are moved", "[stopwatch][events]") {
  prewarm_device();
  test::launch_spin(test::long_kernel_duration);
  std::vector<gputime::stopwatch> watches;
  for (const auto spin_duration : {10ms, 20ms, 30ms}) {
    watches.emplace_back();  // NOLINT(performance-inefficient-vector-operation): tests moves.
    test::launch_spin(spin_duration);
    watches.back().stop();
  }
  watches.erase(watches.begin());
  // This would overwrite any event that was returned to the pool too early.
  gputime::stopwatch{}.stop();
  CHECK(watches[0].elapsed() == approx_duration{20ms, 3ms});
  CHECK(watches[1].elapsed() == approx_duration{30ms, 3ms});
}
