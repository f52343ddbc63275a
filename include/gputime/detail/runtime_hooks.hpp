#pragma once

#include <memory>

struct CUstream_st;

namespace gputime::detail {

class context;
class stopwatch_timer;

/// Callbacks into the compiled library, if the program links it, from header-only code and from the
/// linker wrappers. Changing this interface requires a new ELF note type in process_state.hpp.
class runtime_hooks {
 public:
  /// A check failed. `code` is the equivalent CUDA error code, or 0 if there is none.
  virtual void on_check_failed(int code, const char* error_name) noexcept = 0;

  /// The program cleared the pending error `code` with `cudaGetLastError`.
  virtual void on_error_cleared(int code, const char* error_name) noexcept = 0;

  /// Starts a stopwatch that observes operations. Returns null if the settings observe none.
  virtual std::unique_ptr<stopwatch_timer> start_stopwatch(context& stream_context,
                                                           CUstream_st* stream) = 0;

  /// While `is_internal`, the calling thread's copies are gputime's own, and no profile lists them.
  virtual void set_internal_activity(bool is_internal) noexcept = 0;

  /// The program's own link is about to launch its first kernel or graph.
  virtual void on_first_launch() noexcept = 0;

  /// Prewarming is about to make its first CUDA call.
  virtual void on_prewarm_begin() noexcept = 0;

  /// Runs on the thread that requested prewarming, while worker threads initialize the devices.
  virtual void on_prewarm_workers_started() noexcept = 0;

  /// Runs on the worker thread of `prewarmed_context`, after kernel loading and calibration.
  virtual void on_context_prewarmed(context& prewarmed_context) = 0;

  /// Replaces `cudaDeviceReset` on `device`: must call `real_reset` and return its status.
  virtual int on_device_reset(int device, int (*real_reset)()) noexcept = 0;

  /// The program is about to destroy `stream`.
  virtual void on_stream_destroy(CUstream_st* stream) noexcept = 0;

 protected:
  ~runtime_hooks() = default;
};

}  // namespace gputime::detail
