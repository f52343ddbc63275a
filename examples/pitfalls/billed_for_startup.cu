// A library's init function appears slow only because it makes the process's first CUDA call, so
// its time includes driver initialization, context creation and kernel loading. Pass --prewarm to
// do those first.
#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>

#include <iostream>
#include <string_view>

#include "support.hpp"

namespace library {

constexpr unsigned table_size = 1 << 24;
__device__ float table[table_size];

__global__ void fill_table() {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  table[i] = sqrtf(static_cast<float>(i));
}

void init() { GPUTIME_LAUNCH(fill_table<<<table_size / 256, 256>>>()); }

}  // namespace library

void init_and_wait() {
  gputime::scoped_timer timer{"init"};
  library::init();
  timer.stop();
  GPUTIME_CHECK(cudaDeviceSynchronize());
}

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view{argv[1]} == "--prewarm") {
    std::cout << gputime::prewarm_current_device() << '\n';
  }
  const auto naive_time = measure_naive_time(init_and_wait);
  // Later calls show the cost of the function without CUDA's initialization.
  for (int i = 0; i < 9; ++i) init_and_wait();
  print_time_comparison(naive_time, "init");
} catch (const gputime::error& error) {
  return report_error(error);
}
