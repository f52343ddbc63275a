#pragma once

#include <gputime/detail/host_clock.hpp>

#include <cstddef>

#include "backends/cuda_event/event_measurement.hpp"
#include "backends/cuda_event/result_corrector.hpp"
#include "backends/cuda_event/stream_event_queue.hpp"
#include "core/measurement_sink.hpp"
#include "support/object_pool.hpp"

namespace gputime::backends::cuda_event {

/// Owns one thread's measurements. It reads their events without waiting, and reports each
/// measurement to the sink once its invocation has closed and its last event has been read. Hold
/// the sink's lock.
class event_reader {
 public:
  explicit event_reader(core::measurement_sink& sink) : sink_{sink} {}

  event_measurement& create_measurement();

  /// Reports a stopped measurement as soon as its events have completed, and then releases it.
  void report_when_complete(event_measurement& measurement);
  void release_measurement(event_measurement& measurement) noexcept;

  /// Appends the recorded `point` to `queue`.
  void enqueue_event(stream_event_queue& queue, const point_reference& point);

  /// Reads the completed events of `queue`; see `stream_event_queue::try_pop`.
  void read_events(stream_event_queue& queue, detail::host_time now, bool is_context_alive);

  [[nodiscard]] std::size_t get_unread_count() const noexcept { return unread_count_; }

  result_corrector corrector;

 private:
  void report_measurement(event_measurement& measurement);

  core::measurement_sink& sink_;
  support::object_pool<event_measurement> measurements_;
  std::size_t unread_count_ = 0;
};

}  // namespace gputime::backends::cuda_event
