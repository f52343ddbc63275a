#include "backends/cuda_event/stream_event_queue.hpp"

#include <gputime/detail/cuda/event_query.hpp>

#include <algorithm>
#include <optional>

#include "backends/cuda_event/device_calibration.hpp"

namespace gputime::backends::cuda_event {
namespace {

// The host's and the GPU's clocks drift by up to 0.2 µs in this time.
constexpr std::chrono::milliseconds max_clock_reference_age{2};

}  // namespace

void event_point::recycle() noexcept { queue->recycle_point(*this); }

stream_event_queue::~stream_event_queue() {
  if (clock_sync_handle_ != nullptr) spares_.events.push_back(clock_sync_handle_);
}

const calibration* stream_event_queue::get_calibration() noexcept {
  if (calibration_ == nullptr) calibration_ = find_calibration(get_context().get_device());
  return calibration_;
}

CUevent stream_event_queue::acquire_event() {
  constexpr std::size_t batch_size = 16;
  std::vector<CUevent>& spares = spares_.events;
  if (spares.empty()) {
    // Room for every event, so that returning one cannot fail.
    if (spares.capacity() < event_count_ + batch_size)
      spares.reserve(2 * event_count_ + batch_size);
    get_context().acquire_events(batch_size, spares);
    event_count_ += spares.size();
  }
  if (spares.empty()) return nullptr;
  CUevent event = spares.back();
  spares.pop_back();
  return event;
}

point_reference stream_event_queue::create_point() {
  event_point& point = points_.acquire();
  point.queue = this;
  point.event = nullptr;
  point.is_probe = point.is_resolved = false;
  point.status = CUDA_SUCCESS;
  point_reference reference{point};
  point.event = acquire_event();
  return reference;
}

void stream_event_queue::recycle_point(event_point& point) noexcept {
  if (point.event != nullptr) spares_.events.push_back(point.event);
  points_.release(point);
}

void stream_event_queue::push(const point_reference& point) {
  // Unlike a deque, compacting a vector allocates nothing once the queue has been this long.
  if (head_index_ > size()) {
    unread_.erase(unread_.begin(), unread_.begin() + static_cast<std::ptrdiff_t>(head_index_));
    head_index_ = 0;
  }
  unread_.push_back(point);
  model_.update_record_time(point->info.record_end - point->info.record_begin);
  ++recorded_since_read;
}

bool stream_event_queue::lacks_clock_reference() const noexcept {
  if (size() < 2) return false;
  const detail::host_time reference_time =
      std::max(clock_sync_.get_record_begin(),
               last_read_ ? last_read_->info.record_begin : detail::host_time{});
  return get_unread(0)->info.record_begin - reference_time > max_clock_reference_age;
}

void stream_event_queue::refresh_clock_sync(detail::host_time now) {
  if (size() < 2 || now - clock_sync_.get_record_begin() < max_clock_reference_age) return;
  if (clock_sync_handle_ == nullptr) clock_sync_handle_ = acquire_event();
  clock_sync_.record(get_context(), clock_sync_handle_);
}

/// When the first event was recorded that follows the oldest by the model's deep-queue time or
/// more; the maximum if none has been. Each search resumes where the last one stopped, so call it
/// once for each event.
detail::host_time stream_event_queue::find_deep_queue_time() noexcept {
  const detail::host_time threshold = get_unread(0)->info.record_end + model_.get_deep_queue_time();
  for (search_offset_ = std::max(search_offset_, std::size_t{2}) - 1; search_offset_ < size();
       ++search_offset_) {
    const detail::host_time record_time = get_unread(search_offset_)->info.record_begin;
    if (record_time >= threshold) return record_time;
  }
  return detail::host_time::max();
}

void stream_event_queue::add_probe(duration cost) noexcept {
  // Normally a probe waits for its own recording on an idle stream, and for memory on a busy
  // device.
  const calibration* const calibrated = get_calibration();
  const duration empty_pair = calibrated != nullptr ? calibrated->empty_pair : duration{};
  overhead_monitor.add_probe(cost, std::max(4 * model_.get_record_time(), 3 * empty_pair));
}

point_reference stream_event_queue::try_pop(detail::host_time now, bool is_context_alive) {
  if (size() == 0) return {};
  event_point& oldest = *get_unread(0);
  duration elapsed{};
  const CUresult status =
      is_context_alive ? detail::query_elapsed_time(last_read_ ? last_read_->event : oldest.event,
                                                    oldest.event, elapsed)
                       : CUDA_ERROR_CONTEXT_IS_DESTROYED;
  if (status == CUDA_ERROR_NOT_READY) {
    oldest.info.last_seen_pending = std::max(oldest.info.last_seen_pending, now);
    return {};
  }

  const bool is_elapsed_valid = status == CUDA_SUCCESS && last_read_ && elapsed >= duration::zero();
  const duration queue_delay =
      status == CUDA_SUCCESS ? clock_sync_.take_queue_delay(oldest.event, oldest.info.record_begin)
                                   .value_or(duration{})
                             : duration{};
  const auto& position = model_.get_position();
  const duration previous_host_wait = position.totals.max_host_wait;
  model_.add_event({oldest.info, is_elapsed_valid ? std::optional{elapsed} : std::nullopt,
                    queue_delay, now, find_deep_queue_time(), get_calibration(),
                    clock_sync_.get_record_begin(), overhead_monitor.get_elevated_cost()});
  if (is_elapsed_valid && oldest.is_probe) {
    add_probe(elapsed - (position.totals.max_host_wait - previous_host_wait));
  }
  oldest.is_resolved = true;
  oldest.status = status;
  oldest.position = position;
  // An event that could not be read may not have completed, so nothing is measured from it.
  last_read_ = status == CUDA_SUCCESS ? get_unread(0) : point_reference{};
  return std::move(unread_[head_index_++]);
}

bool stream_event_queue::has_pending_result(detail::host_time cutoff) const noexcept {
  for (std::size_t offset = 0; offset < size() && get_unread(offset)->info.record_begin <= cutoff;
       ++offset) {
    if (get_unread(offset)->first_waiter != nullptr) return true;
  }
  return false;
}

}  // namespace gputime::backends::cuda_event
