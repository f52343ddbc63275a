// Checks, prewarming, devices, the stopwatch, measure and compare need `nvcc -I include` and
// nothing else.
#include <gputime/check.hpp>
#include <gputime/compare.hpp>
#include <gputime/device.hpp>
#include <gputime/measure.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/stopwatch.hpp>

#include <iostream>

__global__ void empty_kernel() {}

int main() {
  const bool has_gpu = gputime::prewarm_all_devices().ok();
  for (const auto& device : gputime::devices()) std::cout << device << '\n';
  try {
    gputime::stopwatch watch;
    GPUTIME_LAUNCH(empty_kernel<<<1, 1>>>());
    watch.stop();
    std::cout << watch.elapsed().count() << " ns\n";
    const auto launch = [](cudaStream_t stream) { empty_kernel<<<1, 1, 0, stream>>>(); };
    std::cout << gputime::measure(launch) << '\n' << gputime::compare(launch, launch) << '\n';
    return has_gpu ? 0 : 1;
  } catch (const gputime::error& error) {
    std::cout << error.what() << '\n';
    return has_gpu ? 1 : 0;
  }
}
