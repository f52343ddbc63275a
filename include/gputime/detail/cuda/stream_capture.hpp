#pragma once

#include <gputime/detail/cuda/driver.hpp>

namespace gputime::detail {

/// Whether an event recorded on `stream` would become part of a graph capture, or invalidate one.
inline bool is_capturing(CUstream stream) noexcept {
  CUstreamCaptureStatus capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult status = get_driver().get_capture_status(stream, &capture_status);
  return status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
         capture_status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/// Puts the calling thread in relaxed capture mode for the lifetime of this object, so that its
/// calls cannot invalidate a global-mode capture on another stream.
class relaxed_capture_scope {
 public:
  relaxed_capture_scope() noexcept { get_driver().exchange_capture_mode(&mode_); }
  ~relaxed_capture_scope() { get_driver().exchange_capture_mode(&mode_); }
  relaxed_capture_scope(const relaxed_capture_scope&) = delete;
  relaxed_capture_scope& operator=(const relaxed_capture_scope&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace gputime::detail
