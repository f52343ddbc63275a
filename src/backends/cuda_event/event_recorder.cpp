#include "backends/cuda_event/event_recorder.hpp"

#include <gputime/detail/cuda/context_scope.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>

#include <algorithm>
#include <thread>
#include <utility>

#include "core/limits.hpp"

namespace gputime::backends::cuda_event {
namespace {

// Reading in batches avoids querying, after every invocation, an event that has not completed.
constexpr std::size_t read_batch_size = 32;
// Waiting for these events too would delay the program's own wait.
constexpr std::size_t unread_tail_count = 4;

bool has_readable_backlog(const stream_state& stream) {
  return stream.events.size() > unread_tail_count &&
         stream.get_context().get_handle() == detail::get_current_context() &&
         stream.get_context().is_alive();
}

/// Whether `call` returns only once the work on `stream`, of the current context, has finished.
bool waits_for_stream(const detail::observed_call& call, const stream_state& stream) {
  if (call.kind == detail::call_kind::device_synchronization) return true;
  const bool is_legacy_copy =
      call.kind == detail::call_kind::copy && call.stream == cudaStreamLegacy;
  return !stream.is_destroyed &&
         (stream.handle == call.stream || (is_legacy_copy && stream.is_blocking));
}

/// Whether the threads of the current context spin while they wait for the GPU, as they do in
/// `cuEventSynchronize` on gputime's events.
bool does_context_spin() {
  static const decltype(&cuCtxGetFlags) get_flags = detail::driver_symbol{"cuCtxGetFlags"};
  unsigned flags = 0;
  return get_flags(&flags) == CUDA_SUCCESS && (flags & CU_CTX_SCHED_BLOCKING_SYNC) == 0;
}

void wait_until_not_recording(const stream_state& stream, locked_scope& scope) {
  while (stream.is_recording) {
    scope.guard.unlock();
    std::this_thread::yield();
    scope.guard.lock();
  }
}

}  // namespace

std::optional<untimed_cause> check_stream_usable(const stream_state& stream) {
  // The stream must not be used before its context is known to be alive.
  if (stream.is_destroyed || !stream.get_context().is_alive()) return untimed_cause::lost;
  if (detail::is_default_stream(stream.handle) &&
      detail::get_current_context() != stream.get_context().get_handle()) {
    return untimed_cause::moved;
  }
  if (detail::is_capturing(stream.handle)) return untimed_cause::captured;
  return std::nullopt;
}

stream_state& event_recorder::get_stream(detail::context& context, CUstream stream) {
  if (lookups_until_sweep_-- == 0) sweep_streams(context);
  return streams_.get_state(context, stream);
}

point_reference event_recorder::record_event(stream_state& stream, locked_scope& scope) {
  wait_until_not_recording(stream, scope);  // The queue must have the stream's order.
  point_reference point = stream.events.create_point();
  detail::event_record_info& info = point->info;
  info = {};
  info.follows_operation = stream.has_work_since_event;
  info.follows_copy = stream.has_work_since_event && !stream.last_operation.is_kernel;
  const stream_counters counters = get_counters(stream);
  CUresult status =
      stream.is_destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_OUT_OF_MEMORY;
  const bool ends_work = std::exchange(stream.has_work_since_event, false);
  if (ends_work) {
    stream.work_end = point;
    stream.is_work_end_late = counters.other_thread_item_count !=
                              stream.counters_at_last_operation.other_thread_item_count;
  }

  info.record_end = info.record_begin = scope.clock.now();
  if (point->event != nullptr && !stream.is_destroyed) {
    stream.is_recording = true;
    scope.guard.unlock();  // The driver blocks while the stream's queue is full.
    status = detail::get_driver().record_event(point->event, stream.handle);
    const detail::host_time record_end = scope.clock.now();
    scope.guard.lock();
    info.record_end = record_end;
    stream.is_recording = false;
  }
  stream.last_return_time = info.record_end;
  if (status != CUDA_SUCCESS) {
    point->is_resolved = true;
    point->status = status;
    stream.newest_event = {};
    return point;
  }
  reader.enqueue_event(stream.events, point);
  ++event_count_;
  stream.activity.add_event();
  stream.newest_event = point;
  stream.counters_at_newest_event = counters;
  gaps.update_record_time(stream.get_record_time());
  return point;
}

point_reference event_recorder::find_current_event(const stream_state& stream,
                                                   detail::host_time now) const noexcept {
  // Subtracting a longer wait would depend too much on how long the event was queued.
  const duration max_age = 8 * stream.get_record_time();
  const bool is_current = stream.newest_event && !stream.has_work_since_event &&
                          stream.newest_event->info.record_end > last_wait_time &&
                          !stream.is_recording &&
                          now - stream.newest_event->info.record_end <= max_age &&
                          get_counters(stream) == stream.counters_at_newest_event;
  return is_current ? stream.newest_event : point_reference{};
}

point_reference event_recorder::record_end_event(stream_state& stream, locked_scope& scope) {
  point_reference end = record_event(stream, scope);
  if (end->status != CUDA_SUCCESS) return end;
  if (reader.get_unread_count() < core::max_event_backlog / 2 &&
      stream.events.overhead_monitor.should_record_probe(end->info.record_end)) {
    record_event(stream, scope)->is_probe = true;
  }
  read_events_if_due(stream, scope);
  return end;
}

std::optional<untimed_cause> event_recorder::mark_work_end(stream_state& stream,
                                                           locked_scope& scope) {
  if (!stream.has_work_since_event || stream.open_interval_count == 0) return std::nullopt;
  detail::context& context = stream.get_context();
  const bool needs_context = detail::is_default_stream(stream.handle) &&
                             detail::get_current_context() != context.get_handle() &&
                             context.is_alive();
  const detail::context_scope context_scope{needs_context ? context.get_handle() : nullptr};
  const std::optional<untimed_cause> cause = check_stream_usable(stream);
  if (!cause) record_end_event(stream, scope);
  return cause;
}

void event_recorder::mark_all_work_ends(locked_scope& scope) {
  for (stream_state& stream : streams_) mark_work_end(stream, scope);
}

void event_recorder::prepare_blocking_item(stream_state& stream, locked_scope& scope) {
  mark_work_end(stream, scope);
  if (!stream.is_blocking && stream.handle != cudaStreamLegacy) return;
  for (stream_state& other : streams_) {
    if (!stream.synchronizes_implicitly(other)) continue;
    mark_work_end(other, scope);
    ++other.implicit_blocking_count;
  }
}

void event_recorder::read_events_if_due(stream_state& stream, locked_scope& scope) {
  stream_event_queue& queue = stream.events;
  const detail::host_time now = stream.last_return_time;
  if (queue.recorded_since_read < read_batch_size &&
      now - queue.last_read_time < 8 * queue.get_model().get_deep_queue_time()) {
    return;
  }
  // Otherwise the oldest event must stay unread until the new reference has completed.
  if (!queue.lacks_clock_reference()) reader.read_events(queue, now, true);
  queue.refresh_clock_sync(now);
  queue.recorded_since_read = 0;
  queue.last_read_time = stream.last_return_time = scope.clock.now();
}

// A kernel fault makes every event unreadable.
void event_recorder::read_finished_batch(stream_state& stream, detail::host_time now) {
  if (now - stream.last_return_time > stream.events.get_model().get_deep_queue_time() &&
      stream.events.size() > read_batch_size) {
    reader.read_events(stream.events, now, true);
  }
}

void event_recorder::read_until_complete(CUevent event, locked_scope& scope) {
  const detail::relaxed_capture_scope relaxed_capture;
  while (std::ranges::any_of(streams_, has_readable_backlog) && does_context_spin()) {
    scope.guard.unlock();
    const CUresult status = detail::get_driver().query_event(event);
    scope.guard.lock();
    if (status != CUDA_ERROR_NOT_READY) return;
    for (stream_state& stream : streams_) {
      if (has_readable_backlog(stream)) reader.read_events(stream.events, scope.clock.now(), true);
    }
  }
}

void event_recorder::read_while_waiting(const detail::observed_call& call, locked_scope& scope) {
  if (reader.get_unread_count() <= unread_tail_count) return;
  if (call.event != nullptr) return read_until_complete(call.event, scope);
  if (call.stream != nullptr && detail::is_capturing(call.stream)) return;  // It will not wait.
  for (stream_state& state : streams_) {
    stream_event_queue& queue = state.events;
    if (!waits_for_stream(call, state) || !has_readable_backlog(state)) continue;
    const detail::relaxed_capture_scope relaxed_capture;
    for (;;) {
      reader.read_events(queue, scope.clock.now(), true);
      if (queue.size() <= unread_tail_count || !does_context_spin()) break;
      const point_reference oldest = queue.get_unread(0);
      scope.guard.unlock();
      const CUresult status = detail::get_driver().synchronize_event(oldest->event);
      scope.guard.lock();
      if (status != CUDA_SUCCESS) break;
    }
  }
}

bool event_recorder::read_device_events(std::optional<int> device, detail::host_time cutoff) {
  const auto is_selected = [device](const stream_state& stream) {
    return stream.events.size() > 0 && (!device || stream.get_context().get_device() == *device);
  };
  for (stream_state& stream : streams_) {
    if (!is_selected(stream)) continue;
    reader.read_events(stream.events, detail::get_host_time(), stream.get_context().is_alive());
  }
  return std::ranges::none_of(streams_, [&](const stream_state& stream) {
    return is_selected(stream) && stream.events.has_pending_result(cutoff);
  });
}

/// Reads and removes the streams that the thread no longer uses. It makes no call into other live
/// contexts, which the program may be resetting.
void event_recorder::sweep_streams(const detail::context& current_context) {
  for (stream_state& stream : streams_) {
    const bool is_destroyed = stream.get_context().is_marked_destroyed();
    if (is_destroyed || (&stream.get_context() == &current_context &&
                         (stream.is_destroyed || !stream.is_used_since_sweep))) {
      reader.read_events(stream.events, detail::get_host_time(), !is_destroyed);
    }
  }
  streams_.remove_unused_states();
  lookups_until_sweep_ = stream_table::retained_count + streams_.size() / 4;
}

void event_recorder::invalidate_stream(CUstream stream, locked_scope& scope) {
  while (stream_state* state = streams_.find_state(stream)) {
    ++state->interval_count;  // Keeps it from being swept while the lock is released.
    mark_work_end(*state, scope);
    wait_until_not_recording(*state, scope);
    --state->interval_count;
    streams_.mark_destroyed(*state);
    lookups_until_sweep_ = std::min(lookups_until_sweep_, 16 + streams_.size() / 4);
  }
}

void event_recorder::forget_stream(CUstream stream) noexcept {
  while (stream_state* state = streams_.find_state(stream)) streams_.mark_destroyed(*state);
}

void event_recorder::add_used_contexts(std::set<detail::context*>& contexts) {
  for (const stream_state& stream : streams_) contexts.insert(&stream.get_context());
}

}  // namespace gputime::backends::cuda_event
