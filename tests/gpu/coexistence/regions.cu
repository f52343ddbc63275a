// Regions around the program's own kernel and around cuBLAS. It is built as an executable, and as a
// shared library for Python to load.
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>
#include <gputime/with/cublas.hpp>

#include <cstdio>
#include <exception>

#include "cuda_resources.hpp"

namespace {

__global__ void delay_kernel(long long nanoseconds) {
  long long start = 0;
  long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {  // NOLINT(bugprone-infinite-loop): the assembly statement updates `now`.
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

void run_iterations() {
  gputime::prewarm_current_device();
  constexpr int order = 2'048;
  constexpr std::size_t element_count = std::size_t{order} * order;
  const auto stream = make_stream();
  const auto input = allocate_device_array<float>(element_count);
  const auto output = allocate_device_array<float>(element_count);
  GPUTIME_CHECK(cudaMemsetAsync(input.get(), 0, element_count * sizeof(float), stream.get()));
  cublasHandle_t handle = nullptr;
  GPUTIME_CHECK(cublasCreate(&handle));
  GPUTIME_CHECK(cublasSetStream(handle, stream.get()));
  const auto multiply = [&] {
    const float one = 1;
    const float zero = 0;
    GPUTIME_CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, order, order, order, &one,
                              input.get(), order, input.get(), order, &zero, output.get(), order));
  };
  const auto delay = [&] { GPUTIME_LAUNCH(delay_kernel<<<1, 1, 0, stream.get()>>>(20'000)); };
  const auto run_region = [&](const char* name, const auto&... calls) {
    {
      GPUTIME_REGION(name, stream.get());
      (calls(), ...);
    }
    GPUTIME_CHECK(cudaStreamSynchronize(stream.get()));
  };
  const auto synchronize = [&] { GPUTIME_CHECK(cudaStreamSynchronize(stream.get())); };
  for (int iteration = 0; iteration < 40; ++iteration) {
    run_region("kernel", delay);
    run_region("library", multiply);
    run_region("library, synchronization", multiply, synchronize);
    run_region("kernel, library", delay, multiply);
    run_region("library, kernel", multiply, delay);
  }
  GPUTIME_CHECK(cublasDestroy(handle));
}

}  // namespace

/// @return 0 on success.
extern "C" int run_regions() try {
  run_iterations();
  return 0;
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}

int main() { return run_regions(); }
