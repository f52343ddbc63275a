#pragma once

#include <gputime/detail/benchmark/benchmark_driver.hpp>
#include <gputime/detail/cuda/event_lease.hpp>

namespace gputime::detail {

/// Orders every stream of a context with one stream, so that an event pair on that stream encloses
/// the work of all. In a deep queue it makes event times vary by a microsecond or two. It has no
/// effect on a driver older than CUDA 12.5.
///
/// A failure is ignored, because it comes from a fault or a capture, which also makes the next
/// synchronization fail.
class GPUTIME_MAY_THROW context_barrier {
 public:
  context_barrier(context& owning_context, CUstream stream)
      : lease_{owning_context, 1},
        stream_{stream},
        is_supported_{record_context_event() == CUDA_SUCCESS} {}

  [[nodiscard]] bool is_supported() const noexcept { return is_supported_; }

  void set_enabled(bool is_enabled) noexcept { is_enabled_ = is_enabled; }

  /// Makes all later work in the context wait for `event`, which has been recorded.
  void fork_streams(CUevent event) const noexcept {
    if (!is_supported_ || !is_enabled_) return;
    get_benchmark_driver().wait_for_event_in_context(lease_.get_context().get_handle(), event);
  }

  /// Makes the stream wait for all earlier work in the context.
  void join_streams() const noexcept {
    if (!is_supported_ || !is_enabled_ || record_context_event() != CUDA_SUCCESS) return;
    get_benchmark_driver().wait_for_event_in_stream(stream_, lease_.events.front(), 0);
  }

 private:
  [[nodiscard]] CUresult record_context_event() const noexcept {
    return get_benchmark_driver().record_context_event(lease_.get_context().get_handle(),
                                                       lease_.events.front());
  }

  event_lease lease_;
  CUstream stream_;
  bool is_supported_;
  bool is_enabled_ = true;
};

}  // namespace gputime::detail
