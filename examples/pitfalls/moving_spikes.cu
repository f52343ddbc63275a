// Three identical loops are timed on the host, and which of them shows a latency spike changes from
// run to run. No loop's GPU work is slow: one loop waits for earlier asynchronous work, and in
// another the host thread pauses.
#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <thread>

#include "cuda_resources.hpp"
#include "support.hpp"

constexpr unsigned element_count = 1 << 25;

__global__ void relax(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = 0.5f * x[i] + 1.0f;
}

int main() try {
  gputime::prewarm_current_device();
  const auto x = allocate_device_array<float>(element_count);
  GPUTIME_CHECK(cudaMemset(x.get(), 0, element_count * sizeof(float)));
  const auto launch = [&] { GPUTIME_LAUNCH(relax<<<element_count / 256, 256>>>(x.get())); };

  constexpr std::array loop_names{"flux", "update", "smooth"};
  const std::size_t waiting_loop = std::random_device{}() % loop_names.size();
  const std::size_t pausing_loop = (waiting_loop + 1) % loop_names.size();
  std::array<gputime::duration, loop_names.size()> max_times{};

  for (int step = 0; step < 200; ++step) {
    for (std::size_t loop = 0; loop < loop_names.size(); ++loop) {
      if (step == 50 && loop == waiting_loop) {
        GPUTIME_REGION("diagnostics");  // Enqueued without synchronizing.
        for (int i = 0; i < 300; ++i) launch();
      }
      const auto naive_time = measure_naive_time([&] {
        gputime::scoped_timer timer{loop_names[loop]};
        timer.tag(step);
        // Simulates a page fault, a write to a log or an overloaded machine.
        if (step == 150 && loop == pausing_loop)
          std::this_thread::sleep_for(std::chrono::milliseconds{50});
        launch();
        timer.stop();
        GPUTIME_CHECK(cudaDeviceSynchronize());
      });
      max_times[loop] = std::max(max_times[loop], naive_time);
    }
  }
  for (std::size_t loop = 0; loop < loop_names.size(); ++loop) {
    print_time_comparison(max_times[loop], loop_names[loop], statistic::max);
  }
} catch (const gputime::error& error) {
  return report_error(error);
}
