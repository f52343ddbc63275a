// Shared by two translation units that are compiled with different default streams.
#pragma once

#include <gputime/check.hpp>
#include <gputime/profile.hpp>
#include <gputime/region.hpp>
#include <gputime/stopwatch.hpp>
#include <support/kernels.cuh>

#include <chrono>
#include <iostream>
#include <thread>

/// Each function prints which default stream its region and its stopwatch timed.
void probe_legacy(cudaStream_t blocking_stream);
void probe_per_thread(cudaStream_t blocking_stream);

namespace {

// Only the legacy stream waits for the long kernel, so the measured time identifies the stream.
// Another thread launches that kernel, or it would be the region's on any stream.
[[maybe_unused]] void probe_default_stream(const char* file_label, cudaStream_t blocking_stream) {
  constexpr std::chrono::milliseconds long_kernel_duration{200};
  const auto infer_stream_name = [&](gputime::duration time) {
    return time > long_kernel_duration / 2 ? "legacy" : "per-thread";
  };

  gputime::reset();
  gputime::stopwatch watch;
  {
    GPUTIME_REGION("probe");
    test::launch_spin(std::chrono::milliseconds{1});
    std::thread{[&] { test::launch_spin(long_kernel_duration, blocking_stream); }}.join();
    test::launch_spin(std::chrono::milliseconds{1});
  }
  watch.stop();
  GPUTIME_CHECK(cudaDeviceSynchronize());
  std::cout << file_label << " file: region "
            << infer_stream_name(gputime::snapshot().regions.at(0).gpu.value().total)
            << ", stopwatch " << infer_stream_name(watch.elapsed()) << '\n';
}

}  // namespace
