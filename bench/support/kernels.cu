#include <support/kernels.hpp>

#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>  // Registers this file's kernels for prewarming.

namespace bench {
namespace {

constexpr unsigned block_size = 256;

struct large_arguments {
  float values[900];
};

__device__ long long read_global_timer() {
  long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ void spin_for_nanoseconds(long long nanoseconds) {
  const long long start = read_global_timer();
  while (read_global_timer() - start < nanoseconds) {
  }
}

__global__ void spin_kernel(long long nanoseconds) { spin_for_nanoseconds(nanoseconds); }

__global__ void blocking_kernel(long long nanoseconds) { spin_for_nanoseconds(nanoseconds); }

__global__ void dependent_spin_kernel(long long prologue_ns, long long body_ns) {
  spin_for_nanoseconds(prologue_ns);
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  spin_for_nanoseconds(body_ns);
}

__global__ void empty_kernel() {}

__global__ void axpy_kernel(const float* x, float* y, unsigned count) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < count) y[i] += 2 * x[i];
}

__global__ void large_arguments_kernel(large_arguments arguments, float* output) {
  output[threadIdx.x] = arguments.values[threadIdx.x];
}

__global__ void large_shared_memory_kernel(float* output, unsigned count) {
  extern __shared__ float tile[];
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) tile[i] = static_cast<float>(i);
  __syncthreads();
  output[threadIdx.x] = tile[count - 1 - threadIdx.x];
}

unsigned enable_max_shared_memory() {
  int bytes = 0;
  GPUTIME_CHECK(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  GPUTIME_CHECK(cudaFuncSetAttribute(large_shared_memory_kernel,
                                     cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  return static_cast<unsigned>(bytes);
}

}  // namespace

void launch_spin(std::chrono::nanoseconds duration, unsigned block_count,
                 unsigned threads_per_block) {
  GPUTIME_LAUNCH(
      spin_kernel<<<block_count, threads_per_block, 0, get_main_stream()>>>(duration.count()));
}

void launch_spin_on(cudaStream_t stream, std::chrono::nanoseconds duration) {
  GPUTIME_LAUNCH(spin_kernel<<<1, 1, 0, stream>>>(duration.count()));
}

void block_stream(std::chrono::nanoseconds duration) {
  if (duration.count() == 0) return;
  GPUTIME_LAUNCH(blocking_kernel<<<1, 1, 0, get_main_stream()>>>(duration.count()));
}

bool supports_dependent_launch() {
  cudaFuncAttributes attributes{};
  GPUTIME_CHECK(cudaFuncGetAttributes(&attributes, dependent_spin_kernel));
  return attributes.ptxVersion >= 90;
}

void launch_dependent_spin(cudaStream_t stream, std::chrono::nanoseconds prologue,
                           std::chrono::nanoseconds body) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3{1}, dim3{1}, 0, stream, &attribute, 1};
  GPUTIME_CHECK(cudaLaunchKernelEx(&config, dependent_spin_kernel, prologue.count(), body.count()));
}

void launch_empty(cudaStream_t stream) { GPUTIME_LAUNCH(empty_kernel<<<1, 1, 0, stream>>>()); }

void launch_axpy(const float* x, float* y, unsigned count) {
  const unsigned block_count = (count + block_size - 1) / block_size;
  GPUTIME_LAUNCH(axpy_kernel<<<block_count, block_size, 0, get_main_stream()>>>(x, y, count));
}

void launch_large_arguments(float* output) {
  GPUTIME_LAUNCH(
      large_arguments_kernel<<<1, 32, 0, get_main_stream()>>>(large_arguments{}, output));
}

void launch_large_shared_memory(float* output) {
  static const unsigned bytes = enable_max_shared_memory();
  const unsigned count = bytes / unsigned{sizeof(float)};
  GPUTIME_LAUNCH(
      large_shared_memory_kernel<<<1, block_size, bytes, get_main_stream()>>>(output, count));
}

}  // namespace bench
