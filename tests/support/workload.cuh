// Building blocks for CUDA workloads with regions. tests/programs uses them too, so this header
// must not include Catch2.
#pragma once

#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>
#include <gputime/settings.hpp>
#include <support/kernels.cuh>

#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace test {
namespace {

template <class Function>
Function* get_driver_function(const char* name) {
  void* const address = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
  if (address == nullptr) {
    throw std::runtime_error{std::string{"libcuda.so.1 has no symbol "} + name};
  }
  return reinterpret_cast<Function*>(address);
}

// Resolves a driver function at run time, which bypasses gputime's linker wrappers. CUDA's macros
// add the version suffix to `name`.
#define TEST_STRINGIFY(name) #name
#define TEST_DRIVER(name) ::test::get_driver_function<decltype(name)>(TEST_STRINGIFY(name))

[[maybe_unused]] CUcontext get_current_context() {
  CUcontext context = nullptr;
  TEST_DRIVER(cuCtxGetCurrent)(&context);
  return context;
}

/// @return A new stream, which lives as long as its context unless the test destroys it.
[[maybe_unused]] cudaStream_t make_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  GPUTIME_CHECK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

/// Prewarms the current device and creates a stream on it.
[[maybe_unused]] cudaStream_t make_prewarmed_stream() {
  if (!gputime::prewarm_current_device().ok()) throw std::runtime_error{"prewarming failed"};
  return make_stream();
}

/// Enables `settings.graphs`, then calls `make_prewarmed_stream`.
[[maybe_unused]] cudaStream_t make_graph_timing_stream() {
  gputime::settings settings = gputime::current_settings();
  settings.graphs = true;
  gputime::configure(settings);
  return make_prewarmed_stream();
}

[[maybe_unused]] void set_budget(double fraction) {
  gputime::settings settings = gputime::current_settings();
  settings.budget = fraction;
  gputime::configure(settings);
}

/// Makes future work on `waiting_stream` wait for the work that is now on `awaited_stream`.
[[maybe_unused]] void wait_for_stream(cudaStream_t waiting_stream, cudaStream_t awaited_stream) {
  cudaEvent_t event = nullptr;
  GPUTIME_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  GPUTIME_CHECK(cudaEventRecord(event, awaited_stream));
  GPUTIME_CHECK(cudaStreamWaitEvent(waiting_stream, event));
  GPUTIME_CHECK(cudaEventDestroy(event));
}

/// Makes one call of region `name` that contains one spin kernel.
[[maybe_unused]] void launch_in_region(std::string_view name,
                                       std::chrono::nanoseconds spin_duration,
                                       cudaStream_t stream) {
  GPUTIME_REGION(name, stream);
  launch_spin(spin_duration, stream);
}

/// Makes three 1 ms calls of region `name`, as `check_steps` expects.
[[maybe_unused]] void enqueue_steps(std::string_view name, cudaStream_t stream) {
  for (int i = 0; i < 3; ++i) launch_in_region(name, std::chrono::milliseconds{1}, stream);
}

/// Calls `enqueue_steps`, then synchronizes `stream`.
[[maybe_unused]] void run_steps(std::string_view name, cudaStream_t stream) {
  enqueue_steps(name, stream);
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
}

/// Owns a CUDA graph. The constructor begins its stream capture.
class captured_graph {
 public:
  explicit captured_graph(cudaStream_t stream,
                          cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal)
      : stream_{stream} {
    GPUTIME_CHECK(cudaStreamBeginCapture(stream, mode));
  }
  ~captured_graph() {
    if (executable_ != nullptr) cudaGraphExecDestroy(executable_);
    if (graph_ != nullptr) cudaGraphDestroy(graph_);
  }
  captured_graph(const captured_graph&) = delete;
  captured_graph& operator=(const captured_graph&) = delete;

  /// @throws gputime::error if the capture was invalidated.
  void end_capture() { GPUTIME_CHECK(cudaStreamEndCapture(stream_, &graph_)); }

  [[nodiscard]] cudaGraph_t get_handle() const { return graph_; }

  [[nodiscard]] std::size_t count_nodes() const {
    std::size_t count = 0;
    GPUTIME_CHECK(cudaGraphGetNodes(graph_, nullptr, &count));
    return count;
  }

  /// Launches the graph `replay_count` times on the stream that was captured.
  void replay(int replay_count = 1) {
    if (executable_ == nullptr) GPUTIME_CHECK(cudaGraphInstantiate(&executable_, graph_));
    for (int i = 0; i < replay_count; ++i) GPUTIME_CHECK(cudaGraphLaunch(executable_, stream_));
  }

  /// Makes later replays run the nodes of `source`. Requires an earlier call of `replay`.
  void update(const captured_graph& source) {
    cudaGraphExecUpdateResultInfo result{};
    GPUTIME_CHECK(cudaGraphExecUpdate(executable_, source.graph_, &result));
  }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace
}  // namespace test
