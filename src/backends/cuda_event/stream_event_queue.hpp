#pragma once

#include <gputime/detail/cuda/event_lease.hpp>
#include <gputime/detail/event_timing/clock_sync_event.hpp>
#include <gputime/detail/event_timing/stream_queue_model.hpp>
#include <gputime/detail/host_clock.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cuda_event/event_overhead_monitor.hpp"
#include "backends/cuda_event/event_point.hpp"
#include "support/object_pool.hpp"

namespace gputime::backends::cuda_event {

/// The events that one thread has recorded on one stream and not yet read, and spare ones. It must
/// outlive every reference to its points.
class stream_event_queue {
 public:
  explicit stream_event_queue(detail::context& context) : spares_{context} {}
  ~stream_event_queue();
  stream_event_queue(const stream_event_queue&) = delete;
  stream_event_queue& operator=(const stream_event_queue&) = delete;

  [[nodiscard]] detail::context& get_context() const noexcept { return spares_.get_context(); }
  [[nodiscard]] const detail::stream_queue_model& get_model() const noexcept { return model_; }
  [[nodiscard]] std::size_t size() const noexcept { return unread_.size() - head_index_; }

  /// The point's event is null if the driver cannot create one.
  point_reference create_point();
  void recycle_point(event_point& point) noexcept;

  /// Appends a point whose event has been recorded.
  void push(const point_reference& point);

  /// The point at `offset` from the oldest unread one.
  [[nodiscard]] const point_reference& get_unread(std::size_t offset) const noexcept {
    return unread_[head_index_ + offset];
  }

  /// Resolves and removes the oldest point if its event has completed; otherwise returns null.
  /// Without `is_context_alive` it makes no CUDA call, and the point fails.
  point_reference try_pop(detail::host_time now, bool is_context_alive);

  /// Whether nothing recent shows how long the oldest unread event was queued.
  [[nodiscard]] bool lacks_clock_reference() const noexcept;

  /// Records a new clock synchronization event if the last is old, and an unread start event can
  /// still use it.
  void refresh_clock_sync(detail::host_time now);

  /// Whether a submitted measurement waits for an event from before `cutoff`.
  [[nodiscard]] bool has_pending_result(detail::host_time cutoff) const noexcept;

  detail::host_time last_read_time{};
  std::size_t recorded_since_read = 0;
  event_overhead_monitor overhead_monitor;

 private:
  [[nodiscard]] const calibration* get_calibration() noexcept;
  CUevent acquire_event();
  detail::host_time find_deep_queue_time() noexcept;
  void add_probe(duration cost) noexcept;

  detail::event_lease spares_;
  std::size_t event_count_ = 0;  // Spare or in use.
  support::object_pool<event_point> points_;
  std::vector<point_reference> unread_;
  std::size_t head_index_ = 0;
  std::size_t search_offset_ = 0;  // From the head, where `find_deep_queue_time` last stopped.
  point_reference last_read_;      // The next event is measured from it.
  CUevent clock_sync_handle_ = nullptr;
  detail::clock_sync_event clock_sync_;
  detail::stream_queue_model model_;
  const calibration* calibration_ = nullptr;
};

}  // namespace gputime::backends::cuda_event
