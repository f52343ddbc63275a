// A plugin with hidden visibility, and its own copies of gputime and the CUDA runtime.
#include <gputime/stopwatch.hpp>

#include <support/workload.cuh>

extern "C" __attribute__((visibility("default"))) void solve() {
  test::run_steps("in the plugin", test::make_prewarmed_stream());
}

extern "C" __attribute__((visibility("default"))) void stop(gputime::stopwatch& watch) {
  watch.stop();
}
