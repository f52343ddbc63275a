#pragma once

#include <gputime/detail/event_timing/raw_event_measurement.hpp>

#include <cstdint>

#include "backends/cuda_event/raw_span.hpp"
#include "backends/cuda_event/stream_state.hpp"

namespace gputime::backends::cuda_event {

/// The part of one stream that holds an invocation's work, between two events.
struct stream_interval {
  /// What an interval knows about the operation at one of its ends.
  struct edge {
    observed_operation operation;
    /// Nothing unobserved can lie between the operation and the event.
    bool is_observed = false;
    /// A host function, a wait or an operation that is not the invocation's lies between them.
    bool has_blocking_item = false;
  };

  stream_interval(stream_state& state, bool is_named_stream) noexcept
      : stream{&state}, is_named{is_named_stream} {}

  // Both events must have completed.

  /// The totals of the segments between the two events.
  [[nodiscard]] detail::raw_event_measurement get_totals() const noexcept;
  /// Adds the time from the start event to the start of the work.
  void add_start_delays(edge_delays& delays) const noexcept;
  /// Adds the time from the end of the work to the end event.
  void add_end_delays(edge_delays& delays) const noexcept;

  stream_state* stream;
  /// The invocation names the stream, so unobserved work on it counts as well.
  bool is_named;
  bool is_first_call = false;   ///< Of its region, whose CUDA calls are slow for ordinary reasons.
  bool has_operations = false;  ///< Only then are `first` and `last` valid.
  bool follows_copy = false;    ///< The stream's last operation before `start` used a copy engine.
  stream_counters counters_at_start;
  point_reference start;  ///< Null while a named stream is predicted to stay unused.
  point_reference end;    ///< Null while it is open, and afterwards if it certainly has no work.
  edge first;
  edge last;
  // The thread's running total of gputime's own stalls, at `first` and at `last`.
  duration stall_at_first{};
  duration stall_at_last{};
  std::uint32_t serialized_count = 0;  ///< Kernels between those two that its events serialized.
};

}  // namespace gputime::backends::cuda_event
