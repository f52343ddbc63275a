#include "callers.hpp"

#include <gputime/gputime.hpp>

#include <support/kernels.cuh>

#include <chrono>

namespace test::no_exceptions {
namespace {

void launch_short_kernel(cudaStream_t stream) {
  launch_spin(std::chrono::microseconds{10}, stream);
}

}  // namespace

gputime::prewarm_report prewarm_first_device() { return gputime::prewarm_devices({0}); }

gputime::measurement measure_spin_kernel() { return gputime::measure(launch_short_kernel); }

gputime::duration time_spin_kernel() {
  gputime::stopwatch watch;
  launch_short_kernel(nullptr);
  return watch.elapsed();
}

void check_invalid_launch() { GPUTIME_LAUNCH(launch_invalid_kernel()); }

void call_remaining_functions() {
  GPUTIME_REGION("region");
  gputime::prewarm_all_devices_async().wait();
  gputime::prewarm_current_device();
  gputime::prewarm_local_rank_device();
  gputime::poison<float>(nullptr, 0);
  static_cast<void>(gputime::compare(launch_short_kernel, launch_short_kernel));
  static_cast<void>(gputime::stopwatch{}.is_upper_bound());
}

}  // namespace test::no_exceptions
