#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/event_timing/event_correction.hpp>
#include <gputime/detail/event_timing/raw_event_measurement.hpp>
#include <gputime/detail/host_clock.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace gputime::detail {

/// The host's observations of one recorded event.
struct event_record_info {
  host_time record_begin;          ///< When the call that recorded the event began.
  host_time record_end;            ///< When that call returned.
  host_time last_seen_pending{};   ///< The last time at which a query found the event pending.
  bool follows_operation = false;  ///< An operation was observed since the previous event.
  bool follows_copy = false;       ///< The last of those does not run as a kernel.
};

/// Takes the completed events of one stream in order, and infers for each segment between two
/// events whether the stream can have been idle, waiting for the host. It makes no CUDA call.
class stream_queue_model {
 public:
  /// Running totals at one event. A call's measurement is the difference between two positions.
  struct position {
    raw_event_measurement totals;
    duration stream_time{};     ///< The sum of all known segment lengths.
    host_time work_end_time{};  ///< Estimated host time at which the work before the event ended.
    /// Lower bound on how long the event remained queued after its record call returned.
    duration remaining_delay{};
    std::uint64_t unknown_segment_count = 0;  ///< Segments whose length is unknown.
  };

  struct completed_event {
    const event_record_info& record;
    std::optional<duration> elapsed;  ///< Since the previous event, if known.
    duration sync_event_delay;        ///< From `clock_sync_event::take_queue_delay`, or 0.
    host_time now;
    /// When the first event was recorded that followed this one by `get_deep_queue_time()` or more,
    /// or `host_time::max()` if there is none yet.
    host_time follower_record_begin;
    const calibration* costs;  ///< Null if the context is not calibrated.
    host_time sync_event_record_begin{};
    duration excess_event_overhead{};  ///< The current cost of an event, if above normal.
  };

  void add_event(const completed_event& event) noexcept {
    const duration queue_delay = compute_min_queue_delay(event);
    const bool is_queue_deep = detect_deep_queue(event, queue_delay);
    if (event.elapsed) {
      position_.stream_time += *event.elapsed;
      add_segment(event, *event.elapsed, is_queue_deep);
    } else {
      ++position_.unknown_segment_count;
    }
    update_drift_allowance(event, queue_delay);
    const duration latency = event.costs != nullptr ? event.costs->round_trip / 2 : record_time_;
    position_.work_end_time =
        std::max(position_.work_end_time,
                 event.record.record_begin + queue_delay + drift_allowance_ + latency);
    position_.remaining_delay = compute_remaining_delay(event.record, queue_delay);
    previous_record_ = event.record;
    previous_queue_delay_ = queue_delay;
  }

  [[nodiscard]] const position& get_position() const noexcept { return position_; }

  /// Accounts for an event record call that took `call_time` on the host.
  void update_record_time(duration call_time) noexcept {
    record_time_ = std::min(record_time_, call_time);
  }

  /// Returns the minimum host time of recording an event. Submitting any work takes longer.
  [[nodiscard]] duration get_record_time() const noexcept { return record_time_; }

  /// Returns the approximate host time needed to submit a deep queue: twenty mixed operations.
  [[nodiscard]] duration get_deep_queue_time() const noexcept { return 36 * record_time_; }

  /// Returns how long the stream may have waited while the call that recorded an event was stalled.
  /// Most of a slow call passes before the GPU receives the event, so only a long stall counts.
  [[nodiscard]] duration get_start_stall(const event_record_info& record) const noexcept {
    return compute_record_stall(record, 4) > duration::zero() ? compute_record_stall(record, 1)
                                                              : duration{};
  }

 private:
  /// Returns a lower bound on how long `event` was queued. If two consecutive events are further
  /// apart on the GPU than on the host, the second was queued for longer by the difference. That
  /// needs no common clock, but the bound decays, because the two clocks drift. A clock
  /// synchronization event, or a query that found the event pending, gives a fresh bound.
  [[nodiscard]] duration compute_min_queue_delay(const completed_event& event) const noexcept {
    const event_record_info& record = event.record;
    const duration host_interval = record.record_begin - previous_record_.record_begin;
    const duration max_host_interval =
        host_interval + max_clock_drift * std::chrono::abs(host_interval);
    const duration propagated_delay =
        event.elapsed ? previous_queue_delay_ + *event.elapsed - max_host_interval
                      : duration::zero();
    const duration round_trip =
        event.costs != nullptr ? event.costs->round_trip : get_deep_queue_time();
    const duration observed_delay =
        record.last_seen_pending - record.record_begin - round_trip - record_time_;
    const duration min_delay = std::max({propagated_delay, observed_delay, event.sync_event_delay});
    return clamp_to_zero(std::min(min_delay, event.now - record.record_begin));
  }

  /// Tracks how much `compute_min_queue_delay` has subtracted for worst-case drift. That is added
  /// back to `work_end_time`, because a trace needs the most likely time rather than a bound.
  void update_drift_allowance(const completed_event& event, duration queue_delay) noexcept {
    const host_time record_begin = event.record.record_begin;
    if (queue_delay < get_deep_queue_time()) {
      drift_allowance_ = {};
    } else if (queue_delay == event.sync_event_delay) {
      drift_allowance_ =
          max_clock_drift * std::chrono::abs(record_begin - event.sync_event_record_begin);
    } else {
      drift_allowance_ +=
          max_clock_drift * std::chrono::abs(record_begin - previous_record_.record_begin);
    }
  }

  /// Returns how long an event remained queued after its record call returned. A quarter of
  /// `record_time_` is withheld, so that jitter on an idle stream gives 0.
  [[nodiscard]] duration compute_remaining_delay(const event_record_info& record,
                                                 duration queue_delay) const noexcept {
    return clamp_to_zero(queue_delay - (record.record_end - record.record_begin) +
                         0.75 * record_time_);
  }

  /// Returns the time by which a record call exceeded `tolerance_factor * record_time_`. The thread
  /// may have stalled either before or after the GPU received the event.
  [[nodiscard]] duration compute_record_stall(const event_record_info& record,
                                              double tolerance_factor) const noexcept {
    return clamp_to_zero(record.record_end - record.record_begin - tolerance_factor * record_time_);
  }

  /// Returns whether many operations were queued behind `event` when it completed. Later events
  /// show that directly. Without them, it is assumed if the stream stayed busy through a long
  /// interval with no events.
  bool detect_deep_queue(const completed_event& event, duration queue_delay) noexcept {
    const event_record_info& record = event.record;
    const duration since_previous_completed =
        record.record_begin - (previous_record_.record_begin + previous_queue_delay_);
    if (since_previous_completed > duration::zero()) {
      has_sparse_events_ = event.elapsed && since_previous_completed >= get_deep_queue_time();
    }
    if (compute_remaining_delay(record, queue_delay) < get_deep_queue_time()) {
      return has_sparse_events_ = false;
    }
    return has_sparse_events_ || event.follower_record_begin <= record.record_begin + queue_delay;
  }

  /// Classifies the segment that ends at `event`, and adds it to the totals.
  void add_segment(const completed_event& event, duration elapsed, bool is_queue_deep) noexcept {
    const event_record_info& record = event.record;
    const duration host_interval = record.record_begin - previous_record_.record_end +
                                   get_start_stall(previous_record_) +
                                   compute_record_stall(record, 1.5);
    const duration overlapped_host_time = position_.remaining_delay;
    duration wait = std::clamp(host_interval - overlapped_host_time, duration::zero(), elapsed);
    const bool is_empty = !record.follows_operation && event.costs != nullptr &&
                          elapsed < get_min_work_duration(*event.costs);
    const bool is_short =
        !record.follows_operation && event.costs == nullptr && elapsed < 2 * record_time_;
    if ((is_empty || is_short) && wait <= record_time_) {
      wait = {};  // The delay is the cost of recording the event.
    }

    raw_event_measurement& totals = position_.totals;
    totals.max_host_wait += wait;
    totals.elapsed += is_empty ? wait : elapsed;
    if (is_empty) return;
    totals.excess_event_overhead += std::min(event.excess_event_overhead, elapsed);
    if (record.follows_copy) {
      ++totals.copy_segments;
    } else if (is_short && wait == duration::zero()) {
      ++totals.short_segments;
      totals.short_segment_time += elapsed;
    } else if (wait > duration::zero()) {
      ++totals.idle_segments;
      totals.overlapped_host_time += overlapped_host_time;
    } else {
      ++(is_queue_deep ? totals.deep_queue_segments : totals.shallow_queue_segments);
    }
  }

  position position_;
  event_record_info previous_record_;
  /// Lower bound on the time from `previous_record_.record_begin` until that event completed,
  /// excluding the latency of an idle stream.
  duration previous_queue_delay_{};
  duration drift_allowance_{};
  bool has_sparse_events_ = false;
  /// Starts at a typical value, because the first record calls on a stream are slow.
  duration record_time_ = std::chrono::microseconds{2};
};

}  // namespace gputime::detail
