// Ten correct programs with different structures, none of which may produce a finding. Each is
// written as a user would write it, without regard to the findings' thresholds, and runs for about
// 100 ms on an H100.
#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>
#include <gputime/with/cublas.hpp>

#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "cuda_resources.hpp"

namespace {

using gputime::scoped_timer;
using std::chrono::milliseconds;

constexpr std::size_t mebi = 1 << 20;
constexpr unsigned block_size = 256;

__global__ void relax_kernel(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = 0.5f * x[i] + 1.0f;
}

__global__ void iterate_kernel(float* x, int iteration_count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
  for (int iteration = 0; iteration < iteration_count; ++iteration) value = cosf(value);
  x[i] = value;
}

__global__ void sum_kernel(const float* x, std::size_t count, float* total) {
  float sum = 0;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += std::size_t{gridDim.x} * blockDim.x) {
    sum += x[i];
  }
  for (int lane_offset = 16; lane_offset > 0; lane_offset /= 2) {
    sum += __shfl_down_sync(~0U, sum, lane_offset);
  }
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

void synchronize_stream(cudaStream_t stream) { GPUTIME_CHECK(cudaStreamSynchronize(stream)); }

/// A zero-initialized device array, and the kernels that can be launched on it.
class device_vector {
 public:
  explicit device_vector(std::size_t count)
      : count_{count}, values_{allocate_device_array<float>(count + 1)} {
    GPUTIME_CHECK(cudaMemset(data(), 0, bytes()));
    synchronize_stream(nullptr);
  }

  [[nodiscard]] float* data() const { return values_.get(); }
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(float); }

  /// Launches a memory-bound kernel.
  void relax(cudaStream_t stream) const {
    GPUTIME_LAUNCH(relax_kernel<<<get_block_count(), block_size, 0, stream>>>(data()));
  }

  /// Launches a compute-bound kernel.
  void iterate(int iteration_count, cudaStream_t stream) const {
    GPUTIME_LAUNCH(
        iterate_kernel<<<get_block_count(), block_size, 0, stream>>>(data(), iteration_count));
  }

  /// Synchronizes `stream`.
  float compute_sum(cudaStream_t stream) const {
    float* const total = data() + count_;
    float result = 0;
    GPUTIME_CHECK(cudaMemsetAsync(total, 0, sizeof result, stream));
    GPUTIME_LAUNCH(sum_kernel<<<1024, block_size, 0, stream>>>(data(), count_, total));
    GPUTIME_CHECK(cudaMemcpyAsync(&result, total, sizeof result, cudaMemcpyDefault, stream));
    synchronize_stream(stream);
    return result;
  }

 private:
  [[nodiscard]] unsigned get_block_count() const {
    return static_cast<unsigned>(count_ / block_size);
  }

  std::size_t count_;
  device_array<float> values_;  ///< The element at index `count_` holds the sum.
};

/// Owns a CUDA event that one stream records and another waits for.
class stream_event {
 public:
  stream_event() { GPUTIME_CHECK(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming)); }
  ~stream_event() { cudaEventDestroy(event_); }
  stream_event(const stream_event&) = delete;
  stream_event& operator=(const stream_event&) = delete;

  void record(cudaStream_t stream) { GPUTIME_CHECK(cudaEventRecord(event_, stream)); }
  void enqueue_wait(cudaStream_t stream) { GPUTIME_CHECK(cudaStreamWaitEvent(stream, event_)); }

 private:
  cudaEvent_t event_ = nullptr;
};

void run_asynchronous_steps(cudaStream_t stream) {
  const device_vector x{64 * mebi};
  GPUTIME_REGION("solve", stream);
  for (int step = 0; step < 500; ++step) {
    scoped_timer timer{"step", stream};
    timer.tag(step);
    timer.bytes(2 * x.bytes());
    x.relax(stream);
  }
}

void run_synchronized_steps(cudaStream_t stream) {
  const device_vector x{16 * mebi};
  for (int step = 0; step < 1200; ++step) {
    scoped_timer timer{"step", stream};
    x.relax(stream);
    timer.stop();
    synchronize_stream(stream);
  }
}

void run_synchronizing_regions(cudaStream_t stream) {
  const device_vector x{32 * mebi};
  for (int step = 0; step < 250; ++step) {
    {
      GPUTIME_REGION("smooth", stream);
      x.relax(stream);
      x.relax(stream);
      synchronize_stream(stream);
    }
    GPUTIME_REGION("norm", stream);
    x.compute_sum(stream);
  }
}

void run_rare_validation(cudaStream_t stream) {
  const device_vector x{16 * mebi};
  const device_vector reference{16 * mebi};
  for (int step = 1; step <= 1000; ++step) {
    scoped_timer timer{"step", stream};
    timer.tag(step);
    x.relax(stream);
    if (step % 100 != 0) continue;
    GPUTIME_REGION("validate", stream);
    reference.iterate(200, stream);
    if (!std::isfinite(x.compute_sum(stream) - reference.compute_sum(stream))) {
      throw gputime::error{"The sum is not finite."};
    }
  }
}

void run_pipeline(cudaStream_t compute_stream) {
  struct buffer {
    device_vector chunk{2 * mebi};
    stream_event upload_done;
    stream_event compute_done;
  };
  std::array<buffer, 2> buffers;
  const std::size_t bytes = buffers[0].chunk.bytes();
  const auto copy_stream = make_stream();
  void* input = nullptr;
  GPUTIME_CHECK(cudaMallocHost(&input, bytes));
  const std::unique_ptr<void, decltype(&cudaFreeHost)> pinned_memory{input, cudaFreeHost};
  std::memset(input, 0, bytes);

  for (std::size_t i = 0; i < 300; ++i) {
    auto& [chunk, upload_done, compute_done] = buffers[i % buffers.size()];
    compute_done.enqueue_wait(copy_stream.get());
    {
      GPUTIME_REGION("upload", copy_stream.get());
      GPUTIME_CHECK(
          cudaMemcpyAsync(chunk.data(), input, bytes, cudaMemcpyDefault, copy_stream.get()));
    }
    upload_done.record(copy_stream.get());
    upload_done.enqueue_wait(compute_stream);
    {
      GPUTIME_REGION("compute", compute_stream);
      chunk.iterate(100, compute_stream);
    }
    compute_done.record(compute_stream);
  }
  synchronize_stream(compute_stream);
}

void run_threads(cudaStream_t /*unused*/) {
  const auto serve_requests = [](const device_vector& x) {
    GPUTIME_CHECK(cudaSetDevice(0));
    const auto stream = make_stream();
    for (int request = 0; request < 50; ++request) {
      scoped_timer timer{"request", stream.get()};
      for (int pass = 0; pass < 8; ++pass) {
        GPUTIME_REGION("pass", stream.get());
        x.relax(stream.get());
      }
      timer.stop();
      synchronize_stream(stream.get());
    }
  };
  const std::array vectors{device_vector{8 * mebi}, device_vector{16 * mebi},
                           device_vector{16 * mebi}, device_vector{32 * mebi}};
  std::array<std::future<void>, 4> workers;
  for (std::size_t i = 0; i < workers.size(); ++i) {
    workers[i] = std::async(std::launch::async, serve_requests, std::cref(vectors[i]));
  }
  for (auto& worker : workers) worker.get();
}

void run_graph_launches(cudaStream_t stream) {
  const device_vector x{mebi};
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t step = nullptr;
  GPUTIME_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 30; ++i) x.relax(stream);
  GPUTIME_CHECK(cudaStreamEndCapture(stream, &graph));
  GPUTIME_CHECK(cudaGraphInstantiate(&step, graph));
  GPUTIME_CHECK(cudaGraphUpload(step, stream));

  for (int i = 0; i < 800; ++i) {
    GPUTIME_REGION("replay", stream);
    GPUTIME_CHECK(cudaGraphLaunch(step, stream));
  }
  synchronize_stream(stream);
  GPUTIME_CHECK(cudaGraphExecDestroy(step));
  GPUTIME_CHECK(cudaGraphDestroy(graph));
}

void run_phases(cudaStream_t stream) {
  const device_vector interior{32 * mebi};
  const device_vector halo{mebi};
  const auto side_stream = make_stream();
  stream_event fork;
  stream_event join;
  for (int step = 0; step < 250; ++step) {
    GPUTIME_REGION("step", stream);
    scoped_timer timer{"predict", stream};
    interior.relax(stream);

    timer.next("exchange");
    fork.record(stream);
    fork.enqueue_wait(side_stream.get());
    timer.also(side_stream.get());
    halo.iterate(50, side_stream.get());
    interior.relax(stream);
    join.record(side_stream.get());
    join.enqueue_wait(stream);

    timer.next("correct");
    interior.iterate(2, stream);
  }
  synchronize_stream(stream);
}

void run_gemm_sizes(cudaStream_t stream) {
  const device_vector a{16 * mebi};
  const device_vector b{16 * mebi};
  const device_vector c{16 * mebi};
  cublasHandle_t handle = nullptr;
  GPUTIME_CHECK(cublasCreate(&handle));
  GPUTIME_CHECK(cublasSetStream(handle, stream));
  const auto run_gemm = [&](int n) {
    const float one = 1;
    const float zero = 0;
    GPUTIME_CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a.data(), n,
                              b.data(), n, &zero, c.data(), n));
  };
  constexpr std::array sizes{64, 200, 512, 1000, 2048, 4096};
  for (const int n : sizes) run_gemm(n);  // Each size may load a different kernel.

  // As in a sparse factorization, most blocks are small and a few hold most of the work.
  std::discrete_distribution<std::size_t> size_distribution{30, 30, 20, 12, 6, 2};
  std::mt19937 generator{1};
  for (int i = 0; i < 1000; ++i) {
    const int n = sizes[size_distribution(generator)];
    scoped_timer timer{"gemm", stream};
    timer.tag(n);
    timer.flops(2.0 * n * n * n);
    run_gemm(n);
  }
  synchronize_stream(stream);
  GPUTIME_CHECK(cublasDestroy(handle));
}

void run_legacy_batches(cudaStream_t /*unused*/) {
  const device_vector x{mebi};
  std::vector<float> host_values(mebi);
  for (int batch = 0; batch < 12; ++batch) {
    GPUTIME_HOST_REGION("batch");
    {
      GPUTIME_HOST_REGION("read");
      std::this_thread::sleep_for(milliseconds{2 + (batch % 4)});
    }
    {
      scoped_timer timer{"upload"};
      GPUTIME_CHECK(cudaMemcpy(x.data(), host_values.data(), x.bytes(), cudaMemcpyDefault));
      timer.next("filter");
      for (int pass = 0; pass < 10; ++pass) x.iterate(200, nullptr);
      timer.next("download");
      GPUTIME_CHECK(cudaMemcpy(host_values.data(), x.data(), x.bytes(), cudaMemcpyDefault));
    }
    GPUTIME_HOST_REGION("write");
    std::this_thread::sleep_for(milliseconds{2});
  }
}

}  // namespace

/// Runs the program that the argument names, or lists all programs if there is no argument.
int main(int argc, char** argv) try {
  const std::map<std::string_view, void (*)(cudaStream_t)> programs{
      {"asynchronous_steps", run_asynchronous_steps},
      {"synchronized_steps", run_synchronized_steps},
      {"synchronizing_regions", run_synchronizing_regions},
      {"rare_validation", run_rare_validation},
      {"pipeline", run_pipeline},
      {"threads", run_threads},
      {"graph_launches", run_graph_launches},
      {"phases", run_phases},
      {"gemm_sizes", run_gemm_sizes},
      {"legacy_batches", run_legacy_batches}};
  const auto selected_program = programs.find(argc > 1 ? argv[1] : "");
  if (selected_program == programs.end()) {
    for (const auto& program : programs) std::cout << program.first << '\n';
    return argc > 1 ? 2 : 0;
  }
  if (!gputime::prewarm_current_device().ok()) return 1;
  const auto stream = make_stream();
  selected_program->second(stream.get());
  synchronize_stream(stream.get());
} catch (const gputime::error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
