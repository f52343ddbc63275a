#include "backends/cuda_event/event_thread_backend.hpp"

#include <gputime/detail/cuda/context_scope.hpp>

#include <algorithm>
#include <utility>

#include "backends/cuda_event/device_calibration.hpp"

namespace gputime::backends::cuda_event {
namespace {

using detail::call_kind;
using detail::host_time;

event_measurement& to_event_measurement(core::measurement_handle handle) noexcept {
  return *static_cast<event_measurement*>(handle);
}

}  // namespace

std::uint32_t event_thread_backend::get_callback_epoch() const noexcept {
  return is_observation_suspended ? 0 : callbacks_.get_epoch();
}

void event_thread_backend::end_host_gap(host_time now) noexcept {
  recorder.gaps.end_host_gap(now, get_callback_epoch());
}

void event_thread_backend::on_return_to_program(host_time now) noexcept {
  recorder.gaps.begin_host_gap(now, get_callback_epoch());
}

/// Charges the events that were recorded since the last call to `measurement`, if there is one.
void event_thread_backend::count_new_events(event_measurement* measurement) noexcept {
  const unsigned count = recorder.get_event_count();
  const unsigned new_count = count - std::exchange(counted_event_count_, count);
  if (measurement != nullptr) measurement->event_count += new_count;
}

void event_thread_backend::release_callbacks(event_measurement& measurement) noexcept {
  if (std::exchange(measurement.holds_callbacks, false)) callbacks_.release_callbacks();
}

/// An event on the legacy stream would serialize the streams that the region really uses.
bool event_thread_backend::can_omit_start(const event_measurement& measurement,
                                          CUstream stream) const {
  const core::operation_history& history = measurement.history;
  return stream == cudaStreamLegacy && measurement.intervals.empty() &&
         history.predicts_unused_named_stream() &&
         (!history.needs_callbacks() || get_callback_epoch() != 0);
}

void event_thread_backend::begin_interval(event_measurement& measurement, detail::context& context,
                                          CUstream handle, host_time entry_time,
                                          locked_scope& scope) {
  stream_state& stream = recorder.get_stream(context, handle);
  // An earlier event can be the start as well. Its age is subtracted only from observed work.
  point_reference start = recorder.find_current_event(stream, entry_time);
  if (start && !measurement.history.predicts_operations() &&
      entry_time - start->info.record_end > stream.get_record_time() / 3) {
    start = {};
  }
  measurement.is_adjacent = entry_time - stream.last_return_time < stream.get_record_time();
  if (!start && !can_omit_start(measurement, handle)) {
    if (stream.open_interval_count == 0) recorder.read_finished_batch(stream, entry_time);
    start = recorder.record_event(stream, scope);
  }
  if (start && start->status != CUDA_SUCCESS) {
    measurement.invalidate_measurement(to_untimed_cause(start->status), false);
  }
  anchor_.add_named_interval(measurement, stream, std::move(start));
  count_new_events(&measurement);
}

event_measurement& event_thread_backend::open_measurement(detail::context& context, CUstream stream,
                                                          const core::operation_history& history,
                                                          host_time entry_time,
                                                          locked_scope& scope) {
  current = this;
  end_host_gap(entry_time);
  event_measurement& measurement = recorder.reader.create_measurement();
  measurement.history = history;
  if (history.needs_callbacks())
    measurement.holds_callbacks = callbacks_.request_callbacks(entry_time);
  begin_interval(measurement, context, stream, entry_time, scope);
  anchor_.open_measurement(measurement);
  measurement.start_time = clock_.now();
  on_return_to_program(measurement.start_time);
  return measurement;
}

core::begin_result event_thread_backend::begin_measurement(
    const core::measurement_request& request) {
  locked_scope scope{sink_.lock, clock_};
  const auto is_full = [this] {
    return recorder.reader.get_unread_count() >= core::max_event_backlog;
  };
  if (is_full()) recorder.read_device_events(request.context.get_device(), {});
  if (is_full()) {
    limits_.mark_exceeded(limit::backlog);
    event_measurement& measurement = recorder.reader.create_measurement();
    measurement.history = request.record.history;
    measurement.invalidate_measurement(untimed_cause::backlog, false);
    measurement.is_stopped = true;
    return {&measurement};
  }
  event_measurement& measurement = open_measurement(
      request.context, request.stream, request.record.history, request.entry_time, scope);
  return {&measurement, measurement.start_time};
}

event_measurement& event_thread_backend::begin_stopwatch(detail::context& context,
                                                         CUstream stream) {
  locked_scope scope{sink_.lock, clock_};
  event_measurement& measurement =
      open_measurement(context, stream, stopwatch_history_, clock_.now(), scope);
  measurement.is_restricted = true;
  return measurement;
}

void event_thread_backend::end_stopwatch(event_measurement& measurement) {
  if (current != this) {
    end_measurement_on_other_thread(&measurement);
    return;
  }
  end_measurement(&measurement);
  stopwatch_history_ = measurement.history;
  stopwatch_history_.mark_named_stream_used();  // The next stopwatch may have another stream.
}

std::optional<untimed_cause> event_thread_backend::add_stream(core::measurement_handle handle,
                                                              detail::context& context,
                                                              CUstream stream) {
  event_measurement& measurement = to_event_measurement(handle);
  locked_scope scope{sink_.lock, clock_};
  if (measurement.is_stopped) return std::nullopt;
  if (&context != &measurement.intervals.front().stream->get_context()) return untimed_cause::moved;
  const host_time now = clock_.now();
  end_host_gap(now);
  stream_state& state = recorder.get_stream(context, stream);
  if (stream_interval* existing = measurement.find_interval(state)) {
    if (!std::exchange(existing->is_named, true)) ++state.open_named_count;
  } else {
    begin_interval(measurement, context, stream, now, scope);
  }
  on_return_to_program(clock_.now());
  return std::nullopt;
}

core::end_result event_thread_backend::close_measurement(event_measurement& measurement,
                                                         locked_scope& scope, bool is_owner) {
  core::end_result result{scope.clock.now()};
  if (measurement.is_stopped) return result;
  if (is_owner) end_host_gap(result.end_time);
  const core::operation_history::invocation summary =
      anchor_.close_measurement(measurement, scope, is_owner);
  count_new_events(&measurement);
  result.is_stream_lost = measurement.untimed_reason == untimed_cause::lost;
  if (is_owner) {
    measurement.history.add_invocation(summary);
    if (summary.has_gap_at_edge && measurement.history.needs_callbacks())
      callbacks_.request_attachment();
    // A callback takes the host about as long as recording an event does.
    last_callback_cost_ =
        measurement.holds_callbacks
            ? summary.operation_count * measurement.intervals.front().stream->get_record_time()
            : duration{};
  }
  release_callbacks(measurement);
  return result;
}

core::end_result event_thread_backend::end_measurement(core::measurement_handle handle) {
  locked_scope scope{sink_.lock, clock_};
  const core::end_result result = close_measurement(to_event_measurement(handle), scope, true);
  on_return_to_program(clock_.now());
  return result;
}

core::end_result event_thread_backend::end_measurement_on_other_thread(
    core::measurement_handle handle) {
  event_measurement& measurement = to_event_measurement(handle);
  locked_scope scope = lock_from_any_thread();
  detail::context* const context =
      measurement.is_stopped ? nullptr : &measurement.intervals.front().stream->get_context();
  const bool needs_context =
      context != nullptr && detail::get_current_context() == nullptr && context->is_alive();
  const detail::context_scope context_scope{needs_context ? context->get_handle() : nullptr};
  return close_measurement(measurement, scope, false);
}

stream_state* event_thread_backend::on_operation_enter(const detail::observed_call& call,
                                                       const observed_operation& operation) {
  // Outside measurements, the program's launches must not wait for a thread that holds the lock.
  if (!anchor_.has_open_measurements() && !operation.is_blocking()) {
    end_host_gap(operation.entry_time);
    recorder.count_item(call.stream);
    return nullptr;
  }
  locked_scope scope{sink_.lock, clock_};
  end_host_gap(operation.entry_time);
  recorder.count_item(call.stream);
  if (operation.is_blocking() && operation.byte_count > 0) recorder.read_while_waiting(call, scope);
  if (!anchor_.has_open_measurements()) return nullptr;
  stream_state* const state = anchor_.prepare_operation(call.stream, scope);
  count_new_events(anchor_.get_innermost());
  return state;
}

void event_thread_backend::on_operation_exit(stream_state& stream,
                                             const observed_operation& operation,
                                             detail::call_source source) {
  // A region that has no history may enclose the whole program, far beyond the budget.
  constexpr std::uint32_t max_first_call_operation_count = 256;
  locked_scope scope{sink_.lock, clock_};
  anchor_.on_operation_submitted(stream, operation, source, scope);
  count_new_events(anchor_.get_innermost());
  if (source == detail::call_source::cupti_callback) callbacks_.renew_demand(operation.return_time);
  if (anchor_.get_operation_count() % max_first_call_operation_count == 0) {
    for (event_measurement* open : anchor_.get_open()) {
      if (open->history.is_empty() &&
          anchor_.get_operation_count() - open->operation_count >= max_first_call_operation_count) {
        release_callbacks(*open);
      }
    }
  }
  on_return_to_program(std::max(operation.return_time, stream.last_return_time));
}

void event_thread_backend::on_call_enter(const detail::observed_call& call,
                                         detail::call_source source) {
  const bool is_wait =
      call.kind == call_kind::synchronization || call.kind == call_kind::device_synchronization;
  const bool reads_events = is_wait && source == detail::call_source::linker_wrapper &&
                            (call.stream != nullptr || call.event != nullptr ||
                             call.kind == call_kind::device_synchronization);
  const host_time now = clock_.now();
  std::optional<locked_scope> scope;
  if (anchor_.has_open_measurements() || reads_events) scope.emplace(sink_.lock, clock_);
  end_host_gap(now);
  if (call.kind == call_kind::hidden_work) recorder.gaps.add_unobserved_gap();
  const bool is_item = call.kind == call_kind::host_function || call.kind == call_kind::stream_wait;
  if (is_item) recorder.count_item(call.stream);
  if (!scope) return;

  if (anchor_.has_open_measurements()) {
    if (is_item) {
      anchor_.on_host_function_or_wait(call.stream, *scope);
    } else if (call.kind != call_kind::allocation && call.kind != call_kind::stream_destruction) {
      recorder.mark_all_work_ends(*scope);
    }
    count_new_events(anchor_.get_innermost());
    if (!is_wait) recorder.clear_last_used_stream();
  }
  if (is_wait) recorder.last_wait_time = clock_.now();
  if (reads_events) recorder.read_while_waiting(call, *scope);
}

void event_thread_backend::on_call_exit(duration own_stall) {
  if (own_stall > duration::zero()) {
    const locked_scope scope{sink_.lock, clock_};
    anchor_.add_own_stall(own_stall);
  }
  on_return_to_program(clock_.now());
}

bool event_thread_backend::uses_stream(core::measurement_handle handle,
                                       CUstream stream) const noexcept {
  const event_measurement& measurement = to_event_measurement(handle);
  return !measurement.is_stopped &&
         std::ranges::any_of(measurement.intervals, [stream](const stream_interval& interval) {
           return interval.is_named && interval.stream->handle == stream;
         });
}

void event_thread_backend::restrict_to_named_streams(core::measurement_handle handle) noexcept {
  to_event_measurement(handle).is_restricted = true;
}

void event_thread_backend::abort_measurement(core::measurement_handle handle) noexcept {
  event_measurement& measurement = to_event_measurement(handle);
  anchor_.abort_measurement(measurement);
  release_callbacks(measurement);
}

void event_thread_backend::submit_measurement(core::measurement_handle handle,
                                              const core::pending_invocation& invocation) {
  event_measurement& measurement = to_event_measurement(handle);
  measurement.invocation = invocation;
  if (current == this) invocation.record->history = measurement.history;
  recorder.reader.report_when_complete(measurement);
}

void event_thread_backend::discard_measurement(core::measurement_handle handle) {
  abort_measurement(handle);
  recorder.reader.release_measurement(to_event_measurement(handle));
}

std::optional<duration> event_thread_backend::get_stream_delay(int device) const noexcept {
  const calibration* const calibrated = find_calibration(device);
  if (calibrated == nullptr) return std::nullopt;
  return compute_event_overhead(1, 2, *calibrated) + last_callback_cost_;
}

void event_thread_backend::add_deferred_results(const core::region_record& record,
                                                core::region_accumulator& copy) const {
  recorder.reader.corrector.add_deferred_results(record, copy, find_calibration(record.device));
}

void event_thread_backend::on_thread_exit() noexcept {
  recorder.forget_stream(cudaStreamPerThread);  // For the next thread it is another stream.
  current = nullptr;
}

}  // namespace gputime::backends::cuda_event
