#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/event_lease.hpp>
#include <gputime/detail/event_timing/clock_sync_event.hpp>
#include <gputime/detail/event_timing/context_calibration.hpp>
#include <gputime/detail/event_timing/stopwatch_timer.hpp>
#include <gputime/detail/event_timing/stream_queue_model.hpp>
#include <gputime/detail/host_clock.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace gputime::detail {

/// Times a stopwatch with an event at each end, where no operation is observed.
class GPUTIME_MAY_THROW event_pair_timer final : public stopwatch_timer {
 public:
  event_pair_timer(context& stream_context, CUstream stream)
      : stream_{stream},
        lease_{stream_context, event_count},
        sequence_number_{++stream_context.started_stopwatch_count} {
    record_event(start_index);
  }

  void stop() override {
    if (failure_reason_.empty()) record_event(end_index);
    if (!failure_reason_.empty()) return;
    const relaxed_capture_scope relaxed_capture;
    if (!is_event_pending(lease_.events[start_index])) return;
    records_[start_index].last_seen_pending = records_[end_index].record_end;
    sync_event_.record(lease_.get_context(), lease_.events[sync_index]);
  }

  [[nodiscard]] bool is_ready() override {
    if (!failure_reason_.empty() || !lease_.get_context().is_alive()) return true;
    const relaxed_capture_scope relaxed_capture;
    return !is_event_pending(lease_.events[end_index]);
  }

  [[nodiscard]] stopwatch_result wait_for_result() override {
    if (!failure_reason_.empty()) return {std::nullopt, failure_reason_};
    if (!lease_.get_context().is_alive()) return {std::nullopt, context_destroyed_reason};
    duration raw_time{};
    const relaxed_capture_scope relaxed_capture;
    CUresult status = get_driver().synchronize_event(lease_.events[end_index]);
    if (status == CUDA_SUCCESS) {
      status = query_elapsed_time(lease_.events[start_index], lease_.events[end_index], raw_time);
    }
    if (status != CUDA_SUCCESS) return {std::nullopt, describe_driver_failure(status)};
    if (raw_time < duration::zero()) return {std::nullopt, negative_time_reason};
    return {correct_time(raw_time), {}};
  }

 private:
  // Indices into `lease_.events`. The first two also index `records_`.
  static constexpr std::size_t start_index = 0;
  static constexpr std::size_t end_index = 1;
  static constexpr std::size_t sync_index = 2;
  static constexpr std::size_t event_count = 3;

  void record_event(std::size_t index) {
    if (!lease_.get_context().is_alive()) {
      failure_reason_ = context_destroyed_reason;
    } else if (is_capturing(stream_)) {
      failure_reason_ = stream_captured_reason;
    } else {
      records_[index].record_begin = get_host_time();
      const CUresult status = get_driver().record_event(lease_.events[index], stream_);
      records_[index].record_end = get_host_time();
      if (status != CUDA_SUCCESS) failure_reason_ = describe_driver_failure(status);
    }
  }

  time_sample correct_time(duration raw_time) {
    // Stopwatches that started later are the only evidence of work queued behind this one.
    constexpr std::uint64_t deep_queue_stopwatch_count = 7;
    constexpr host_time no_follower = host_time::max();
    context& stream_context = lease_.get_context();
    const bool has_deep_queue =
        stream_context.started_stopwatch_count - sequence_number_ >= deep_queue_stopwatch_count;
    const host_time follower_record_begin =
        has_deep_queue ? records_[end_index].record_end : no_follower;

    calibrate_if_idle(stream_context);
    const calibration* const costs = stream_context.get_calibration();
    const host_time now = get_host_time();
    const duration start_delay =
        sync_event_.take_queue_delay(lease_.events[start_index], records_[start_index].record_begin)
            .value_or(duration::zero());
    stream_queue_model model;
    for (const event_record_info& record : records_) {
      model.update_record_time(record.record_end - record.record_begin);
    }
    model.add_event({records_[start_index], std::nullopt, start_delay, now, no_follower, costs});
    model.add_event(
        {records_[end_index], raw_time, duration::zero(), now, follower_record_begin, costs});
    return compute_corrected_time(model.get_position().totals, costs);
  }

  CUstream stream_;
  event_lease lease_;
  std::uint64_t sequence_number_;
  clock_sync_event sync_event_;
  std::array<event_record_info, 2> records_;
  std::string failure_reason_;
};

}  // namespace gputime::detail
