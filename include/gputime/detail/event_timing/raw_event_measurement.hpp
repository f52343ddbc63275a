#pragma once

#include <gputime/duration.hpp>

namespace gputime::detail {

/// The uncorrected measurement of consecutive *segments*: the parts of a stream between two events.
/// Counts are `double` so that similar measurements can be averaged.
struct raw_event_measurement {
  /// Excludes the cost of segments that contain only events.
  duration elapsed{};
  /// Upper bound on the part of `elapsed` in which the stream waited for the host.
  duration max_host_wait{};
  /// Segments with work that had many operations queued behind them.
  double deep_queue_segments = 0;
  /// Segments with work that had few operations queued behind them.
  double shallow_queue_segments = 0;
  /// Segments with work during which the stream may have been idle.
  double idle_segments = 0;
  /// Segments that are probably empty, but were read before a calibration was available.
  double short_segments = 0;
  /// Segments whose last operation does not run as a kernel. They are in no other count.
  double copy_segments = 0;
  /// The host time in `idle_segments` during which the stream was still busy with earlier work.
  duration overlapped_host_time{};
  /// The part of `elapsed` in `short_segments`.
  duration short_segment_time{};
  /// The time that may have been spent on events that were slower than calibrated.
  duration excess_event_overhead{};

  /// Adds `weight` times each member of `other`.
  void add(const raw_event_measurement& other, double weight = 1) noexcept {
    elapsed += other.elapsed * weight;
    max_host_wait += other.max_host_wait * weight;
    deep_queue_segments += other.deep_queue_segments * weight;
    shallow_queue_segments += other.shallow_queue_segments * weight;
    idle_segments += other.idle_segments * weight;
    short_segments += other.short_segments * weight;
    copy_segments += other.copy_segments * weight;
    overlapped_host_time += other.overlapped_host_time * weight;
    short_segment_time += other.short_segment_time * weight;
    excess_event_overhead += other.excess_event_overhead * weight;
  }

  [[nodiscard]] bool has_work() const noexcept {
    return deep_queue_segments + shallow_queue_segments + idle_segments + copy_segments > 0;
  }
};

}  // namespace gputime::detail
