#include <gputime/gputime.hpp>

#include <iostream>

__global__ void relax(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = 0.5f * x[i] + 1.0f;
}

int main() {
  // Keeps CUDA's initialization out of the measured times.
  const auto prewarmed = gputime::prewarm_all_devices();
  std::cerr << prewarmed << '\n';
  if (!prewarmed.ok()) return 1;

  constexpr unsigned n = 1 << 25;
  float* x = nullptr;
  cudaStream_t stream = nullptr;
  GPUTIME_CHECK(cudaMalloc(&x, n * sizeof(float)));
  GPUTIME_CHECK(cudaStreamCreate(&stream));
  GPUTIME_CHECK(cudaMemsetAsync(x, 0, n * sizeof(float), stream));
  {
    GPUTIME_REGION("solve", stream);
    for (int i = 0; i < 100; ++i) {
      GPUTIME_REGION("step", stream);  // Never waits for the GPU.
      GPUTIME_LAUNCH(relax<<<n / 256, 256, 0, stream>>>(x));
    }
  }
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  GPUTIME_CHECK(cudaFree(x));
}  // The report is printed to stderr at exit.
