#pragma once

#include <gputime/detail/event_timing/stream_queue_model.hpp>

#include <cuda.h>

#include <utility>

namespace gputime::backends::cuda_event {

class stream_event_queue;
struct event_measurement;

/// One recorded CUDA event. Any number of intervals may start or end at it.
struct event_point {
  /// Returns this object and its event to `queue`.
  void recycle() noexcept;

  stream_event_queue* queue = nullptr;
  CUevent event = nullptr;
  detail::event_record_info info;
  int reference_count = 0;
  bool is_probe = false;  ///< See `event_overhead_monitor`.

  /// The event has completed, or could not be recorded or read; `status` says which.
  bool is_resolved = false;
  CUresult status = CUDA_SUCCESS;
  /// The submitted measurements that wait for it, linked through `event_measurement::next_waiter`.
  event_measurement* first_waiter = nullptr;
  detail::stream_queue_model::position position;  ///< Valid once it has completed.
};

/// Shares the ownership of an `event_point`. The lock of its thread's sink guards the count.
class point_reference {
 public:
  point_reference() = default;
  explicit point_reference(event_point& point) noexcept : point_{&point} {
    ++point.reference_count;
  }
  point_reference(const point_reference& other) noexcept : point_{other.point_} {
    if (point_ != nullptr) ++point_->reference_count;
  }
  point_reference(point_reference&& other) noexcept
      : point_{std::exchange(other.point_, nullptr)} {}
  point_reference& operator=(point_reference other) noexcept {
    std::swap(point_, other.point_);
    return *this;
  }
  ~point_reference() {
    if (point_ != nullptr && --point_->reference_count == 0) point_->recycle();
  }

  explicit operator bool() const noexcept { return point_ != nullptr; }
  event_point& operator*() const noexcept { return *point_; }
  event_point* operator->() const noexcept { return point_; }
  bool operator==(const point_reference&) const = default;

 private:
  event_point* point_ = nullptr;
};

}  // namespace gputime::backends::cuda_event
