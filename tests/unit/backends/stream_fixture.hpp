#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/event_timing/calibration_stream.hpp>
#include <gputime/detail/event_timing/context_calibration.hpp>

#include <cuda_runtime_api.h>

#include <string_view>

#include "unit/core/recorder_fixture.hpp"

namespace unit_test {

/// A recorder and a stream of the simulated device 0, on which host code can launch spin kernels.
struct stream_fixture : recorder_fixture {
  static gputime::detail::context& create_context() {
    REQUIRE(cudaFree(nullptr) == cudaSuccess);
    return *gputime::detail::context::get_primary(0);
  }

  gputime::detail::frame& open_gpu_region(std::string_view name) {
    return recorder.open_region(name, stream.get_handle(), &source);
  }

  /// One invocation of `name`, around one kernel.
  void run_kernel_in_region(std::string_view name, gputime::duration kernel_duration) {
    gputime::detail::frame& frame = open_gpu_region(name);
    stream.launch_spin_kernel(kernel_duration);
    recorder.close_region(frame);
  }

  static constexpr gputime::detail::translation_unit_info source{&cudaPeekAtLastError,
                                                                 &cudaGetErrorName, false, 0};
  gputime::detail::context& context = create_context();
  gputime::detail::calibration_stream stream{context};
};

}  // namespace unit_test
