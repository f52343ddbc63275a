// One thread per GPU does the same small job, and each appears to take far longer than the job
// does: its time includes creating its context, and waiting for other threads to create theirs.
// Pass --prewarm to create the contexts first.
#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>

#include <future>
#include <iostream>
#include <string_view>
#include <vector>

#include "support.hpp"

constexpr unsigned row_count = 1 << 24;
__device__ unsigned row_offsets[row_count];

__global__ void build_offsets(unsigned entries_per_row) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  row_offsets[row] = row * entries_per_row;
}

void build_matrix(int device) {
  gputime::scoped_timer timer{"build matrix"};
  GPUTIME_CHECK(cudaSetDevice(device));  // Creates the context, if there is none.
  GPUTIME_LAUNCH(build_offsets<<<row_count / 256, 256>>>(5));
  timer.stop();
  GPUTIME_CHECK(cudaDeviceSynchronize());
}

gputime::duration run_worker(int device, bool prewarmed) {
  const auto naive_time = measure_naive_time([=] {
    // The region needs a current device. After prewarming, this call is fast.
    if (prewarmed) GPUTIME_CHECK(cudaSetDevice(device));
    build_matrix(device);
  });
  // Later calls show the cost of the job without initialization.
  for (int i = 0; i < 9; ++i) build_matrix(device);
  return naive_time;
}

int main(int argc, char** argv) try {
  const bool prewarm = argc > 1 && std::string_view{argv[1]} == "--prewarm";
  if (prewarm) std::cout << gputime::prewarm_all_devices() << '\n';

  int device_count = 0;
  GPUTIME_CHECK(cudaGetDeviceCount(&device_count));
  std::vector<std::future<gputime::duration>> workers(device_count);
  for (int device = 0; device < device_count; ++device) {
    workers[device] = std::async(std::launch::async, run_worker, device, prewarm);
  }
  for (const auto& worker : workers) worker.wait();
  for (int device = 0; device < device_count; ++device) {
    print_time_comparison(workers[device].get(), "build matrix", statistic::median, device);
  }
} catch (const gputime::error& error) {
  return report_error(error);
}
