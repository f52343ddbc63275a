#pragma once

#include <gputime/detail/event_timing/stopwatch_timer.hpp>

#include "backends/cuda_event/event_thread_backend.hpp"

namespace gputime::backends::cuda_event {

/// Times a `stopwatch` as a region is timed, with the backend of the thread that starts it.
class linked_stopwatch final : public detail::stopwatch_timer {
 public:
  linked_stopwatch(event_thread_backend& backend, detail::context& context, CUstream stream)
      : backend_{backend},
        context_{context},
        measurement_{backend.begin_stopwatch(context, stream)} {}
  ~linked_stopwatch() override;

  void stop() override { backend_.end_stopwatch(measurement_); }
  [[nodiscard]] bool is_ready() override { return find_pending_event() == nullptr; }
  [[nodiscard]] detail::stopwatch_result wait_for_result() override;

 private:
  CUevent find_pending_event();

  event_thread_backend& backend_;
  detail::context& context_;
  event_measurement& measurement_;
};

}  // namespace gputime::backends::cuda_event
