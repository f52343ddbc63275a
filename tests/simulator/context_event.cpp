// The driver functions that act on all of a context's streams or on its L2 cache.
#include "context_event.hpp"

#include <utility>

#include "api_call.hpp"
#include "capture.hpp"
#include "context.hpp"

namespace sim::detail {
namespace {

std::function<void()> context_event_callback;

template <class Function>
void for_each_stream(const context_state& context, const Function& function) {
  auto& streams = get_process_state().streams;
  for (const auto& [handle, stream] : streams) {
    if (stream.owner == &context) function(streams.at(handle));
  }
}

context_state& get_context_for_event(CUcontext handle) {
  context_state& context = require_no_fault(get_process_state().contexts.at(handle));
  reject_if_context_is_capturing(context);
  advance_host_time(context.get_timing().stream_wait_cost);
  return context;
}

}  // namespace

extern "C" {

CUresult cuCtxRecordEvent(CUcontext context_handle, CUevent event_handle) {
  const CUresult status = invoke_driver_api(__func__, [&] {
    const context_state& context = get_context_for_event(context_handle);
    event_state& event = get_process_state().events.at(event_handle);
    require(event.owner == &context, CUDA_ERROR_INVALID_HANDLE);
    event.bounds = {};
    for_each_stream(context, [&](const stream_state& stream) { event.bounds.merge(stream.tail); });
    event.is_recorded = true;
    event.record_time = now();
    event.captured_at = {};
  });
  if (context_event_callback) context_event_callback();
  return status;
}

CUresult cuCtxWaitEvent(CUcontext context_handle, CUevent event_handle) {
  return invoke_driver_api(__func__, [&] {
    const event_state& event = get_process_state().events.at(event_handle);
    for_each_stream(get_context_for_event(context_handle),
                    [&](stream_state& stream) { stream.tail.merge(event.bounds); });
  });
}

/// The simulator has no cache, so this is only counted.
CUresult cuCtxResetPersistingL2Cache() {
  return invoke_driver_api(__func__, [] { require_no_fault(get_current_context()); });
}

}  // extern "C"
}  // namespace sim::detail

void sim::set_context_event_callback(std::function<void()> callback) {
  detail::context_event_callback = std::move(callback);
}
