// This file is compiled for one architecture only. On any other GPU the kernel never launches.
// Without an error check it appears to finish in microseconds, and the buffer's previous contents
// are mistaken for its output.
#include <gputime/check.hpp>
#include <gputime/region.hpp>

#include <iostream>
#include <vector>

#include "cuda_resources.hpp"
#include "support.hpp"

constexpr unsigned element_count = 1 << 22;

__global__ void add(const float* a, const float* b, float* sum) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  sum[i] = a[i] + b[i];
}

int main() try {
  const std::vector<float> expected(element_count, 2.0f);
  const auto ones = allocate_device_array<float>(element_count);
  const auto sum = allocate_device_array<float>(element_count);
  upload(std::vector<float>(element_count, 1.0f), ones, nullptr);
  upload(expected, sum, nullptr);  // Simulates output left by an earlier version of the kernel.

  const auto add_unchecked = [&] {
    gputime::scoped_timer timer{"add"};
    add<<<element_count / 256, 256>>>(ones.get(), ones.get(), sum.get());
    timer.stop();
    GPUTIME_CHECK(cudaDeviceSynchronize());  // Succeeds: it does not report a failed launch.
  };
  const auto check_output = [&] {
    std::vector<float> output(element_count);
    download(sum, output, nullptr);
    return output == expected ? "correct" : "wrong";
  };

  add_unchecked();
  const auto naive_time = measure_naive_time(add_unchecked);
  std::cout << "The output is " << check_output() << ".\n";
  gputime::poison(sum.get(), element_count);
  add_unchecked();
  std::cout << "Poisoned first, the output is " << check_output() << ".\n\n";
  print_time_comparison(naive_time, "add");

  cudaGetLastError();  // Otherwise the check below would report the error of the unchecked
                       // launches.
  try {
    GPUTIME_LAUNCH(add<<<element_count / 256, 256>>>(ones.get(), ones.get(), sum.get()));
    std::cerr << "This GPU can run the kernel. Build for another architecture to see it fail.\n\n";
  } catch (const gputime::error& error) {
    std::cerr << "A checked launch throws:\n" << error.what() << "\n\n";
  }
} catch (const gputime::error& error) {
  return report_error(error);
}
