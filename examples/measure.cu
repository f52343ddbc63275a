// Benchmarks a kernel with a warm and a cold L2 cache, then compares two block sizes.
#include <gputime/check.hpp>
#include <gputime/compare.hpp>
#include <gputime/measure.hpp>

#include <iostream>

__global__ void relax(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = 0.5f * x[i] + 1.0f;
}

int main() try {
  constexpr unsigned element_count = 1 << 22;
  float* x = nullptr;
  GPUTIME_CHECK(cudaMalloc(&x, element_count * sizeof(float)));
  GPUTIME_CHECK(cudaMemset(x, 0, element_count * sizeof(float)));
  const auto make_launcher = [x](unsigned block_size) {
    return [=](cudaStream_t stream) {
      relax<<<element_count / block_size, block_size, 0, stream>>>(x);
    };
  };

  gputime::measure_options options;
  options.bytes = 2.0 * element_count * sizeof(float);
  std::cout << gputime::measure(make_launcher(256), options) << '\n';
  options.l2 = gputime::cache::cold;
  std::cout << gputime::measure(make_launcher(256), options) << '\n';

  std::cout << gputime::compare(make_launcher(128), make_launcher(256)) << '\n';
  GPUTIME_CHECK(cudaFree(x));
} catch (const gputime::error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
