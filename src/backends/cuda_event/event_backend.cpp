#include "backends/cuda_event/event_backend.hpp"

#include <gputime/detail/event_timing/context_calibration.hpp>

#include <set>

#include "backends/cuda_event/device_calibration.hpp"
#include "backends/cuda_event/idle_detector.hpp"
#include "support/exception_logging.hpp"

namespace gputime::backends::cuda_event {

// It polls, because an event that it waited on could be reused by its thread meanwhile.
event_backend::poll_function event_backend::begin_collection(
    const core::collection_request& request) {
  return [this, device = request.device, cutoff = detail::get_host_time()] {
    const auto lock = observer.callbacks.block_attachment_changes();
    bool is_complete = true;
    for (event_thread_backend& thread : threads_) {
      const locked_scope scope = thread.lock_from_any_thread();
      is_complete = thread.recorder.read_device_events(device, cutoff) && is_complete;
    }
    return is_complete;
  };
}

// For contexts that have had regions and were never prewarmed.
void event_backend::calibrate_devices(std::optional<int> device) {
  const auto lock = observer.callbacks.block_attachment_changes();
  std::set<detail::context*> contexts;
  for (event_thread_backend& thread : threads_) {
    const locked_scope scope = thread.lock_from_any_thread();
    thread.recorder.add_used_contexts(contexts);
  }
  for (detail::context* context : contexts) {
    if (device && context->get_device() != *device) continue;
    if (find_calibration(context->get_device()) == nullptr) detail::calibrate_if_idle(*context);
  }
}

void event_backend::describe(profile& result) const {
  if (shared_.stream_backend == this) {
    result.observed = observer.callbacks.has_observed() ? "cupti" : "wrappers";
  }
  for (device_profile& device : result.devices) {
    if (const calibration* calibrated = find_calibration(device.ordinal)) {
      device.correction = *calibrated;
    }
  }
}

void event_backend::on_stream_destroy(CUstream stream) noexcept {
  idle_detector::count_stream_destruction();
  if (!shared_.is_cuda_usable()) return;
  for (event_thread_backend& thread : threads_) {
    support::invoke_and_log_exceptions([&] {
      locked_scope scope = thread.lock_from_any_thread();
      thread.recorder.invalidate_stream(stream, scope);
    });
  }
}

}  // namespace gputime::backends::cuda_event
