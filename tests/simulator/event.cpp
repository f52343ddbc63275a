// The event functions of the driver and the runtime.
#include <cmath>

#include "api_call.hpp"
#include "capture.hpp"
#include "context.hpp"
#include "scheduler.hpp"
#include "stream.hpp"

#undef cuEventElapsedTime  // This file defines both versions of the function.

namespace sim::detail {
namespace {

CUevent create_event(context_state& context, unsigned flags) {
  require_no_fault(context);
  event_state& event = get_process_state().events.add();
  event.owner = &context;
  event.timing_enabled = (flags & CU_EVENT_DISABLE_TIMING) == 0;
  return event.handle;
}

void destroy_event(CUevent handle) {
  context_state& context = *get_process_state().events.at(handle).owner;
  get_process_state().events.erase(handle);
  require_no_fault(context);
}

void record_event(CUevent handle, stream_state& stream) {
  event_state& event = get_process_state().events.at(handle);
  require(event.owner == stream.owner, CUDA_ERROR_INVALID_HANDLE);
  if (should_capture(stream)) {
    event.captured_at = stream.captured_at;
    return;
  }
  const time_point timestamp = begin_operation(stream, operation_kind::event);
  end_operation(stream, operation_kind::event, {timestamp, timestamp});
  event.is_recorded = true;
  event.record_time = now();
  event.bounds = stream.tail;
  event.captured_at = {};
}

void enqueue_event_wait(stream_state& stream, CUevent handle) {
  advance_host_time(stream.owner->get_timing().stream_wait_cost);
  const event_state& event = get_process_state().events.at(handle);
  if (is_in_open_capture(event.captured_at)) {
    add_capture_dependency(stream, event.captured_at);
    return;
  }
  require(!event.captured_at.capture, CUDA_ERROR_INVALID_VALUE);
  if (!should_capture(stream)) {
    advance_clock_to(event.record_time);
    stream.tail.merge(event.bounds);
    stream.trailing_kernel.reset();
  } else if (event.is_recorded) {
    invalidate_capture(*stream.captured_at.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  }
}

/// Returns the event of `handle`.
/// @throws api_error If it was last recorded during a capture, and so represents no executed work.
const event_state& get_readable_event(CUevent handle) {
  const event_state& event = get_process_state().events.at(handle);
  if (is_in_open_capture(event.captured_at)) {
    invalidate_capture(*event.captured_at.capture, CUDA_ERROR_CAPTURED_EVENT);
  }
  require(!event.captured_at.capture, CUDA_ERROR_INVALID_VALUE);
  advance_clock_to(event.record_time);
  return event;
}

CUresult query_event(CUevent handle) {
  const event_state& event = get_readable_event(handle);
  reject_unsafe_call_during_capture();
  advance_host_time(event.owner->get_timing().event_query_cost);
  return is_complete(require_no_fault(*event.owner), event.bounds.completion_time)
             ? CUDA_SUCCESS
             : CUDA_ERROR_NOT_READY;
}

void synchronize_event(CUevent handle) {
  const event_state& event = get_readable_event(handle);
  reject_unsafe_call_during_capture();
  wait_for_gpu(*event.owner, event.bounds.completion_time);
  require_no_fault(*event.owner);
}

CUresult compute_elapsed_time(float& milliseconds, CUevent start_handle, CUevent end_handle) {
  const event_state& start = get_readable_event(start_handle);
  const event_state& end = get_readable_event(end_handle);
  advance_host_time(start.owner->get_timing().elapsed_time_cost);
  const context_state& context = require_no_fault(*start.owner);
  require(end.owner == &context && start.timing_enabled && end.timing_enabled &&
              start.is_recorded && end.is_recorded,
          CUDA_ERROR_INVALID_HANDLE);
  if (!is_complete(context, std::max(start.bounds.completion_time, end.bounds.completion_time))) {
    return CUDA_ERROR_NOT_READY;
  }
  // An event that one thread has read must not be pending for another.
  end.record_time = std::max(end.record_time,
                             end.bounds.completion_time + context.get_timing().completion_latency);

  auto elapsed_ns =
      static_cast<std::int64_t>(to_gpu_timestamp(context, end.bounds.completion_time)) -
      static_cast<std::int64_t>(to_gpu_timestamp(context, start.bounds.completion_time));
  if (get_process_state().pending_negation_count > 0) {
    --get_process_state().pending_negation_count;
    elapsed_ns = -std::max<std::int64_t>(std::abs(elapsed_ns), 1);
  }
  milliseconds = static_cast<float>(static_cast<double>(elapsed_ns) * 1e-6);
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuEventCreate(CUevent* result, unsigned flags) {
  return invoke_driver_api(
      __func__, [&] { dereference(result) = create_event(get_current_context(), flags); });
}

CUresult cuEventDestroy(CUevent handle) {
  return invoke_driver_api(__func__, [&] { destroy_event(handle); });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return invoke_driver_api(__func__, [&] { record_event(handle, get_driver_stream(stream)); });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  return invoke_driver_stream_api(SIM_DRIVER_CALL(cuStreamWaitEvent, handle, event, flags), handle,
                                  [&](stream_state& stream) { enqueue_event_wait(stream, event); });
}

CUresult cuEventQuery(CUevent handle) {
  return invoke_driver_api(__func__, [&] { return query_event(handle); });
}

CUresult cuEventSynchronize(CUevent handle) {
  return invoke_driver_api(SIM_DRIVER_CALL(cuEventSynchronize, handle),
                           [&] { synchronize_event(handle); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return invoke_driver_api(
      __func__, [&] { return compute_elapsed_time(dereference(milliseconds), start, end); });
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime(milliseconds, start, end);
}

cudaError_t cudaEventCreate(cudaEvent_t* result) {
  return invoke_runtime_api(__func__,
                            [&] { dereference(result) = create_event(get_runtime_context(), 0); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* result, unsigned flags) {
  return invoke_runtime_api(
      __func__, [&] { dereference(result) = create_event(get_runtime_context(), flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  return invoke_runtime_api(__func__, [&] { destroy_event(handle); });
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream) {
  return invoke_runtime_api(__func__, [&] { record_event(handle, get_runtime_stream(stream)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned flags) {
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuStreamWaitEvent, handle, event, flags), handle,
      [&](stream_state& stream) { enqueue_event_wait(stream, event); });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return invoke_runtime_api(__func__, [&] { return query_event(handle); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return invoke_runtime_api(__func__, SIM_DRIVER_CALL(cuEventSynchronize, handle),
                            [&] { synchronize_event(handle); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return invoke_runtime_api(
      __func__, [&] { return compute_elapsed_time(dereference(milliseconds), start, end); });
}

}  // extern "C"
}  // namespace sim::detail
