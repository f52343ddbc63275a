#include "backends/cuda_event/operation_anchor.hpp"

#include <gputime/detail/cuda/stream_capture.hpp>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/limits.hpp"

namespace gputime::backends::cuda_event {
namespace {

/// The measurements of `open` that have had no operation on `stream`, innermost first.
auto list_uncovered(const std::vector<event_measurement*>& open, const stream_state& stream) {
  return open | std::views::reverse | std::views::take_while([&stream](const auto* measurement) {
           return measurement->sequence_number > stream.last_covered_sequence_number;
         });
}

/// Whether the operations on `stream` are `measurement`'s, although it does not name the stream.
bool covers_unnamed_stream(const event_measurement& measurement, const stream_state& stream) {
  return !measurement.is_restricted &&
         &measurement.intervals.front().stream->get_context() == &stream.get_context();
}

/// Does nothing if `open` does not contain `measurement`.
void remove_measurement(std::vector<event_measurement*>& open,
                        const event_measurement& measurement) {
  const auto found = std::ranges::lower_bound(open, measurement.sequence_number, {},
                                              &event_measurement::sequence_number);
  if (found != open.end() && *found == &measurement) open.erase(found);
}

/// Whether another thread has used a stream on which `interval` has no start event.
bool has_missed_items(const stream_interval& interval, const stream_counters& counters) {
  return !interval.start &&
         counters.other_thread_item_count != interval.counters_at_start.other_thread_item_count;
}

void stop_interval(const stream_interval& interval) noexcept {
  --interval.stream->open_interval_count;
  if (interval.is_named) --interval.stream->open_named_count;
}

/// Keeps the memory of a long measurement bounded while streams come and go. Its first streams hold
/// its start, and work that has finished cannot be its end once more is being submitted.
void remove_finished_intervals(event_measurement& measurement) {
  constexpr std::ptrdiff_t retained_count = 16;
  std::vector<stream_interval>& intervals = measurement.intervals;
  if (std::ssize(intervals) < 2 * retained_count) return;
  const auto is_finished = [](const stream_interval& interval) {
    const stream_state& stream = *interval.stream;
    if (interval.is_named || !stream.is_destroyed || stream.events.size() > 0) return false;
    stop_interval(interval);
    --interval.stream->interval_count;
    return true;
  };
  intervals.erase(std::remove_if(intervals.begin() + retained_count, intervals.end(), is_finished),
                  intervals.end());
}

}  // namespace

void operation_anchor::open_measurement(event_measurement& measurement) {
  measurement.depth = open_.size();
  open_.push_back(&measurement);
  open_count_.store(open_count_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  measurement.sequence_number = ++last_sequence_number_;
  measurement.operation_count = operation_count_;
  measurement.library_count_at_start = library_operation_count_;
  measurement.host_gap_time = recorder_.gaps.get_gap_time();
  measurement.gap_count_at_start = recorder_.gaps.get_gap_count();
}

void operation_anchor::add_named_interval(event_measurement& measurement, stream_state& stream,
                                          point_reference start) {
  stream_interval& interval = measurement.add_interval(stream, true);
  interval.start = std::move(start);
  interval.counters_at_start = recorder_.get_counters(stream);
  interval.stall_at_first = interval.stall_at_last = own_stall_;
  measurement.has_serialized_kernels |=
      !measurement.history.is_empty() &&
      stream.activity.was_serialized(measurement.history.item_count_at_end);
  interval.follows_copy = stream.activity.get_last_engine() != gpu_engine::compute;
  // The measurement may have ignored earlier operations on this stream.
  if (measurement.sequence_number > 0) {
    stream.last_covered_sequence_number =
        std::min(stream.last_covered_sequence_number, measurement.sequence_number - 1);
  }
}

bool operation_anchor::is_covered(const stream_state& stream) const noexcept {
  return open_.empty() || open_.back()->sequence_number <= stream.last_covered_sequence_number;
}

stream_state* operation_anchor::find_stream(CUstream stream) {
  stream_state* const last_used = recorder_.find_last_used_stream(stream);
  if (last_used != nullptr && is_covered(*last_used) &&
      (!detail::is_default_stream(stream) ||
       detail::get_current_context() == last_used->get_context().get_handle())) {
    return last_used;
  }
  detail::context* const context =
      detail::context::from_handle(detail::context::get_stream_context_handle(stream));
  if (context == nullptr || detail::is_capturing(stream)) return nullptr;
  return &recorder_.get_stream(*context, stream);
}

bool operation_anchor::needs_anchor(stream_state& stream) const noexcept {
  const std::uint32_t unobserved_count = recorder_.get_counters(stream).unobserved_count;
  return std::ranges::any_of(list_uncovered(open_, stream), [&](event_measurement* measurement) {
    const stream_interval* const interval = measurement->find_interval(stream);
    if (interval == nullptr) return covers_unnamed_stream(*measurement, stream);
    return !interval->has_operations &&
           (!interval->start || interval->counters_at_start.unobserved_count == unobserved_count);
  });
}

stream_state* operation_anchor::prepare_operation(CUstream handle, locked_scope& scope) {
  stream_state* const stream = find_stream(handle);
  if (stream == nullptr) return nullptr;
  stream->counters_at_entry = recorder_.get_counters(*stream);
  stream->anchor = {};
  if (!is_covered(*stream) && needs_anchor(*stream)) {
    stream->anchor = recorder_.find_current_event(*stream, scope.clock.now());
    if (!stream->anchor) stream->anchor = recorder_.record_event(*stream, scope);
  }
  ++stream->own_item_count;
  return stream;
}

void operation_anchor::start_intervals(stream_state& stream, const observed_operation& operation) {
  const point_reference anchor = std::move(stream.anchor);
  for (event_measurement* measurement : list_uncovered(open_, stream)) {
    if (measurement->operation_count == operation_count_) {
      measurement->has_gap_at_edge =
          measurement->gap_count_at_start != recorder_.gaps.get_gap_count();
      measurement->leading_host_time =
          (operation.is_blocking() ? operation.entry_time : operation.return_time) -
          measurement->start_time;
    }
    stream_interval* interval = measurement->find_interval(stream);
    if (interval == nullptr && anchor && covers_unnamed_stream(*measurement, stream)) {
      // Timers that overlap are restricted only once that is evident, and may be thousands.
      constexpr std::size_t max_interval_count = 1'024;
      if (measurement->depth < core::max_depth) remove_finished_intervals(*measurement);
      if (measurement->depth >= core::max_depth ||
          measurement->intervals.size() >= max_interval_count) {
        measurement->has_missed_stream = true;
        continue;
      }
      interval = &measurement->add_interval(stream, false);
      interval->counters_at_start = stream.counters_at_entry;
    }
    if (interval == nullptr || std::exchange(interval->has_operations, true)) continue;
    const stream_counters& at_start = interval->counters_at_start;
    if (has_missed_items(*interval, stream.counters_at_entry))
      measurement->invalidate_measurement(untimed_cause::moved, false);
    const bool is_observed =
        anchor && (!interval->start ||
                   at_start.unobserved_count == stream.counters_at_entry.unobserved_count);
    if (is_observed) interval->start = anchor;
    interval->first = {operation, is_observed,
                       !is_observed && at_start.blocking_item_count !=
                                           stream.counters_at_entry.blocking_item_count};
    interval->stall_at_first = own_stall_;
    interval->serialized_count = stream.activity.get_serialized_count();
    measurement->has_serialized_kernels |=
        stream.activity.was_serialized(stream.activity.get_item_count() - 1);
  }
  stream.last_covered_sequence_number = last_sequence_number_;
}

bool operation_anchor::predicts_work_end(const observed_operation& operation) const noexcept {
  constexpr std::size_t max_predicted_depth = 4;
  const bool is_slow_call = operation.is_blocking() || operation.kind == detail::call_kind::graph;
  return std::ranges::any_of(
      open_ | std::views::reverse | std::views::take(max_predicted_depth),
      [&](const event_measurement* measurement) {
        const core::operation_history& history = measurement->history;
        if (history.is_empty() && operation.kind == detail::call_kind::dependent_kernel)
          return false;
        const std::uint32_t number = operation_count_ - measurement->operation_count;
        return history.predicts_last_operation(number) ||
               (history.is_empty() && is_slow_call && number <= 64);
      });
}

void operation_anchor::on_operation_submitted(stream_state& stream,
                                              const observed_operation& operation,
                                              detail::call_source source, locked_scope& scope) {
  if (!is_covered(stream)) start_intervals(stream, operation);
  ++operation_count_;
  if (source == detail::call_source::cupti_callback) ++library_operation_count_;
  gap_count_at_last_operation_ = recorder_.gaps.get_gap_count();
  last_return_time_ = operation.return_time;
  stream.last_operation = operation;
  stream.counters_at_last_operation = recorder_.get_counters(stream);
  stream.own_stall_at_last_operation = own_stall_;
  stream.has_work_since_event = true;
  stream.work_end = {};

  // A library may destroy its stream unobserved, and no event can be recorded on it afterwards.
  const bool may_be_destroyed = !stream.is_destruction_observed && stream.open_named_count == 0;
  const bool is_predicted_end = predicts_work_end(operation);
  if (may_be_destroyed || is_predicted_end) recorder_.mark_work_end(stream, scope);
  if (is_predicted_end) recorder_.mark_all_work_ends(scope);
}

void operation_anchor::on_host_function_or_wait(CUstream handle, locked_scope& scope) {
  stream_state* const stream = find_stream(handle);
  if (stream == nullptr) return;
  recorder_.prepare_blocking_item(*stream, scope);
  ++stream->own_item_count;
}

std::optional<untimed_cause> operation_anchor::end_interval(stream_interval& interval,
                                                            locked_scope& scope, bool is_owner) {
  stream_state& stream = *interval.stream;
  if (has_missed_items(interval, recorder_.get_counters(stream))) return untimed_cause::moved;
  if (!interval.start) return std::nullopt;
  if (interval.is_named) {
    if (!is_owner && stream.handle == cudaStreamPerThread) return untimed_cause::moved;
    if (const auto cause = check_stream_usable(stream)) return cause;
  }
  const stream_counters counters = recorder_.get_counters(stream);
  const stream_counters& at_start = interval.counters_at_start;
  const stream_counters& at_last =
      interval.has_operations ? stream.counters_at_last_operation : at_start;
  // A wait may be for unobserved work that was submitted to another stream at any time.
  const bool has_blocking_item = counters.blocking_item_count != at_last.blocking_item_count;
  const bool is_observed =
      !interval.is_named ||
      (is_owner &&
       counters.unobserved_count == (has_blocking_item ? at_start : at_last).unobserved_count);
  interval.last = {stream.last_operation, is_observed, has_blocking_item && !is_observed};
  if (interval.has_operations) {
    interval.stall_at_last = stream.own_stall_at_last_operation;
    interval.serialized_count = stream.activity.get_serialized_count() - interval.serialized_count;
  }

  if (!is_observed) {
    if (is_owner) interval.end = recorder_.find_current_event(stream, scope.clock.now());
    if (!interval.end) interval.end = recorder_.record_end_event(stream, scope);
  } else if (interval.has_operations) {
    if (!is_owner && stream.handle == cudaStreamPerThread && stream.has_work_since_event) {
      return untimed_cause::moved;
    }
    if (const auto cause = recorder_.mark_work_end(stream, scope)) return cause;
    interval.end = stream.work_end;
    interval.last.has_blocking_item = stream.is_work_end_late;
    if (!interval.end) return untimed_cause::moved;  // The owner has just submitted more.
  }
  return std::nullopt;
}

core::operation_history::invocation operation_anchor::close_measurement(
    event_measurement& measurement, locked_scope& scope, bool is_owner) {
  remove_measurement(open_, measurement);
  measurement.operation_count = operation_count_ - measurement.operation_count;
  measurement.host_gap_time = recorder_.gaps.get_gap_time() - measurement.host_gap_time;
  const stream_interval& named = measurement.intervals.front();
  const std::uint32_t gap_count = recorder_.gaps.get_gap_count();
  const core::operation_history::invocation summary{
      .operation_count = measurement.operation_count,
      .has_library_operations = library_operation_count_ != measurement.library_count_at_start,
      .has_gap_at_edge = measurement.has_gap_at_edge ||
                         gap_count != (named.has_operations ? gap_count_at_last_operation_
                                                            : measurement.gap_count_at_start),
      .ends_with_host_work =
          scope.clock.now() - last_return_time_ > 0.75 * named.stream->get_record_time(),
      .has_serialized_kernels = measurement.has_serialized_kernels};
  if (named.has_operations || recorder_.get_counters(*named.stream).other_thread_item_count !=
                                  named.counters_at_start.other_thread_item_count) {
    measurement.history.mark_named_stream_used();
  }
  measurement.history.item_count_at_end = named.stream->activity.get_item_count();

  for (stream_interval& interval : measurement.intervals) {
    if (measurement.untimed_reason || (measurement.is_restricted && !interval.is_named)) continue;
    if (const auto cause = end_interval(interval, scope, is_owner)) {
      measurement.invalidate_measurement(*cause, false);
    } else if (interval.end && interval.end->status != CUDA_SUCCESS) {
      measurement.invalidate_measurement(to_untimed_cause(interval.end->status), true);
    }
  }
  abort_measurement(measurement);
  return summary;
}

void operation_anchor::abort_measurement(event_measurement& measurement) noexcept {
  if (std::exchange(measurement.is_stopped, true)) return;
  remove_measurement(open_, measurement);
  std::ranges::for_each(measurement.intervals, stop_interval);
  open_count_.store(open_count_.load(std::memory_order_relaxed) - 1, std::memory_order_release);
}

}  // namespace gputime::backends::cuda_event
