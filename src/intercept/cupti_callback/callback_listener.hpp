#pragma once

#include <gputime/detail/host_clock.hpp>

#include <cuda.h>

#include <cstdint>

namespace gputime::intercept::cupti_callback {

/// A driver call that submitted kernels, copies or memsets.
struct observed_launch {
  std::uint32_t correlation_id = 0;
  CUstream stream = nullptr;  ///< Null if it is unknown.
  bool has_succeeded = false;
  bool is_graph = false;
  bool is_kernel = false;             ///< Then it lacks an activity record only if it was captured.
  bool is_adjacent = false;           ///< It came directly after the thread's previous launch.
  bool is_conditional_graph = false;  ///< See `conditional_graph_tracker`.
  detail::host_time entry_time;
  detail::host_time return_time;
};

/// Receives the program's CUDA calls from a `callback_subscriber`, on the threads that make them. A
/// `device` is `core::no_device` if the call had no context.
class callback_listener {
 public:
  virtual void on_launch_enter(std::uint32_t correlation_id) = 0;
  virtual void on_launch_exit(const observed_launch& launch, int device) = 0;

  /// A launch failed with the `CUresult` or `cudaError_t` `status`.
  virtual void on_launch_error(int status, int device) = 0;

  /// A call spent `elapsed` on loading or compiling kernels.
  virtual void on_code_loaded(duration elapsed) = 0;

  /// Runs inside the driver, so it must make no CUDA call.
  virtual void on_context_created() = 0;

  /// CUPTI has finalized itself, and delivers no more callbacks or records.
  virtual void on_fatal_error() = 0;

 protected:
  ~callback_listener() = default;
};

}  // namespace gputime::intercept::cupti_callback
