#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/host_clock.hpp>

#include <cstddef>
#include <cstdint>

#include "backends/cuda_event/observed_operation.hpp"
#include "backends/cuda_event/stream_activity.hpp"
#include "backends/cuda_event/stream_event_queue.hpp"

namespace gputime::backends::cuda_event {

/// Running counts for one thread and stream. Only whether they differ between two moments matters.
struct stream_counters {
  /// Items from other threads, and host gaps in which this thread may have submitted unobserved.
  std::uint32_t unobserved_count = 0;
  std::uint32_t other_thread_item_count = 0;  ///< The first of those alone.
  std::uint32_t blocking_item_count = 0;  ///< Host functions and waits that can delay the stream.
  /// This thread's items on the streams that this one may synchronize with implicitly.
  std::uint32_t implicit_item_count = 0;

  bool operator==(const stream_counters&) const = default;
};

/// One thread's view of one stream: its events, and what it has submitted between them.
struct stream_state {
  /// `context` must be current if `stream` is a default stream, and `stream` must not be capturing.
  stream_state(detail::context& context, CUstream stream);

  [[nodiscard]] detail::context& get_context() const noexcept { return events.get_context(); }
  [[nodiscard]] duration get_record_time() const noexcept {
    return events.get_model().get_record_time();
  }

  /// Whether an item on one of the two streams waits for the earlier items of the other.
  [[nodiscard]] bool synchronizes_implicitly(const stream_state& other) const noexcept {
    return &get_context() == &other.get_context() &&
           ((is_blocking && other.handle == cudaStreamLegacy) ||
            (other.is_blocking && handle == cudaStreamLegacy));
  }

  const CUstream handle;
  const std::uint64_t id;
  const bool is_blocking;  ///< It synchronizes with the legacy stream, and is not that.
  /// It is a default stream, or a wrapped call created it and so a wrapped call will destroy it.
  const bool is_destruction_observed;
  stream_activity& activity;
  stream_event_queue events;

  bool is_destroyed = false;  ///< By the program, so `handle` is invalid.
  bool is_recording = false;  ///< A thread is recording an event on it, without the lock.
  bool is_used_since_sweep = true;
  std::size_t interval_count = 0;       ///< Intervals of measurements that are not yet reported.
  std::size_t open_interval_count = 0;  ///< Those that have not ended.
  std::size_t open_named_count = 0;     ///< Those of them whose invocation names the stream.
  detail::host_time last_return_time;   ///< When gputime last finished recording or reading.

  // What the thread has submitted while one of its measurements was open.
  std::uint32_t own_item_count = 0;
  /// Host functions and waits on the streams that this one synchronizes with implicitly.
  std::uint32_t implicit_blocking_count = 0;
  observed_operation last_operation;
  stream_counters counters_at_last_operation;
  duration own_stall_at_last_operation{};
  /// Measurements with a greater `sequence_number` have had no operation on this stream.
  std::uint64_t last_covered_sequence_number = 0;
  bool has_work_since_event = false;
  /// The first event after `last_operation`; null while `has_work_since_event`.
  point_reference work_end;
  bool is_work_end_late = false;  ///< Another thread's item precedes `work_end`.

  // For the operation that is being submitted.
  point_reference anchor;  ///< The event just before it, if an interval is to start there.
  stream_counters counters_at_entry;

  point_reference newest_event;
  stream_counters counters_at_newest_event;
};

}  // namespace gputime::backends::cuda_event
