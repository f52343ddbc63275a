#pragma once

#include <gputime/detail/time_sample.hpp>
#include <gputime/profile.hpp>

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cuda_event/stream_interval.hpp"
#include "core/measurement_sink.hpp"
#include "core/operation_history.hpp"
#include "core/thread_backend.hpp"

namespace gputime::backends::cuda_event {

/// One invocation or stopwatch, from its first event until its last has been read.
struct event_measurement : core::measurement_state {
  /// Leaves it untimed, unless it already is. `was_running` distinguishes an invocation that a
  /// kernel fault interrupted from one that began after it.
  void invalidate_measurement(untimed_cause cause, bool was_running) noexcept {
    if (untimed_reason) return;
    untimed_reason = cause;
    is_near_fault = was_running && cause == untimed_cause::fault;
  }

  stream_interval& add_interval(stream_state& stream, bool is_named);
  [[nodiscard]] stream_interval* find_interval(const stream_state& stream) noexcept;

  /// Returns an event that it needs and that has not completed. Returns null if there is none, or
  /// if an event has failed, which leaves it untimed. It must have stopped.
  event_point* find_pending_event() noexcept;

  /// From the earliest start to the latest end, once no event is pending. If that is unknown, it
  /// returns nothing and sets `untimed_reason`.
  std::optional<raw_span> compute_span() noexcept;

  /// Places the corrected `time` on the track of the stream whose work ended last.
  [[nodiscard]] core::trace_log::entry make_trace_entry(
      const detail::time_sample& time) const noexcept;

  std::vector<stream_interval> intervals;  ///< One for each stream; the first is a named one.
  bool is_stopped = false;
  bool is_restricted = false;  ///< Only the operations on named streams are its own.
  bool is_adjacent =
      false;  ///< It began too soon after the last for the host to have synchronized.
  bool is_near_fault = false;
  duration leading_host_time{};  ///< From its start until its first operation was submitted.
  unsigned event_count = 0;      ///< The events that it added to its streams.
  std::optional<untimed_cause> untimed_reason;

  std::uint64_t sequence_number = 0;  ///< From 1, among its thread's measurements.
  detail::host_time start_time;
  core::operation_history history;  ///< A copy of its region's, to which it adds itself.
  std::size_t depth = 0;            ///< The measurements that were open when it began.
  bool holds_callbacks = false;
  bool has_missed_stream = false;       ///< It has no interval on a stream that its thread used.
  bool has_serialized_kernels = false;  ///< See `operation_history::invocation`.
  bool has_gap_at_edge = false;         ///< A host gap precedes its first operation.
  /// The thread's running count at the start, and its own count once it has ended.
  std::uint32_t operation_count = 0;
  duration host_gap_time{};  ///< Likewise.
  // The thread's running counts at the start.
  std::uint32_t library_count_at_start = 0;
  std::uint32_t gap_count_at_start = 0;

  core::pending_invocation invocation;  ///< Valid once it is submitted.
  event_measurement* next_waiter = nullptr;
};

/// Classifies the failure of a driver call that recorded or read an event.
untimed_cause to_untimed_cause(CUresult status) noexcept;

}  // namespace gputime::backends::cuda_event
