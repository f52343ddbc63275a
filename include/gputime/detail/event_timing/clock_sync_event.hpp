#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/event_query.hpp>
#include <gputime/detail/host_clock.hpp>

#include <chrono>
#include <optional>

namespace gputime::detail {

/// An event on an idle stream, which relates the GPU clock to the host clock. It completes
/// immediately, so the elapsed time from it to another event shows how long that event was queued.
/// Record it after a region's work is submitted: recording it earlier would delay that work.
class clock_sync_event {
 public:
  /// Records `event` on the idle stream of `owning_context`. If `event` is null or recording fails,
  /// `take_queue_delay` returns nullopt.
  void record(context& owning_context, CUevent event) noexcept {
    CUstream idle_stream = owning_context.get_idle_stream();
    record_begin_ = get_host_time();
    const bool is_recorded = idle_stream != nullptr && event != nullptr &&
                             get_driver().record_event(event, idle_stream) == CUDA_SUCCESS;
    event_ = is_recorded ? event : nullptr;
  }

  [[nodiscard]] host_time get_record_begin() const noexcept { return record_begin_; }

  /// Returns a lower bound on how much longer `completed_event` was queued than this event.
  /// `event_record_begin` is when the call that recorded `completed_event` began. Returns nullopt
  /// while this event is pending, and returns a value only once for each `record`.
  std::optional<duration> take_queue_delay(CUevent completed_event,
                                           host_time event_record_begin) noexcept {
    duration gpu_interval{};
    if (event_ == nullptr ||
        query_elapsed_time(event_, completed_event, gpu_interval) != CUDA_SUCCESS)
      return {};
    event_ = nullptr;
    const duration host_interval = event_record_begin - record_begin_;
    return gpu_interval - host_interval - max_clock_drift * std::chrono::abs(host_interval);
  }

 private:
  CUevent event_ = nullptr;
  host_time record_begin_{};
};

}  // namespace gputime::detail
