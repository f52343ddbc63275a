#include "core/operation_attribution.hpp"

#include <gputime/detail/cuda/driver.hpp>

#include <utility>

#include "core/error_detection.hpp"

namespace gputime::core {

detail::frame* find_attribution_target(frame_stack& stack) noexcept {
  detail::frame* frame = stack.top();
  while (frame != nullptr && !frame->attribution.accepts_operations) frame = frame->enclosing_frame;
  return frame;
}

bool attribute_launch_error(frame_stack& stack, int status) noexcept {
  bool is_attributed = false;
  for (detail::frame* frame = stack.top(); frame != nullptr; frame = frame->enclosing_frame) {
    if (!frame->attribution.accepts_operations || !frame->is_timed_by_operations()) continue;
    frame->attribution.launch_error = status;
    is_attributed = true;
  }
  return is_attributed;
}

void begin_attribution(detail::frame& frame, thread_backend& backend, int device) {
  attribution_state& attribution = frame.attribution;
  if (!attribution.accepts_operations || attribution.record != nullptr) return;
  const bool is_host_region = frame.kind == frame_kind::host;
  region_record& record = frame.node->get_record(is_host_region ? no_device : device);
  attribution.handle = backend.begin_attributed_measurement(*frame.node, record, is_host_region);
  attribution.backend = &backend;
  attribution.record = &record;
}

void attribute_operation(detail::frame* frame, thread_backend& backend, int device) {
  if (frame == nullptr) return;
  if (frame->attribution.accepts_operations && frame->attribution.record != nullptr) return;
  attribute_operation(frame->enclosing_frame, backend, device);
  begin_attribution(*frame, backend, device);
}

void stop_attribution(detail::frame& frame) {
  attribution_state& attribution = frame.attribution;
  if (attribution.accepts_operations.exchange(false) && attribution.handle != nullptr) {
    attribution.backend->stop_attribution(attribution.handle);
  }
}

void finalize_attribution(detail::frame& frame) {
  attribution_state& attribution = frame.attribution;
  gpu_frame_state& gpu = frame.gpu;
  ++attribution.activity->closed_count;
  attribution.accepts_operations.store(false, std::memory_order_relaxed);
  if (!frame.is_timed_by_operations()) {
    attribution.discard();
  } else if (gpu.is_restricted) {
    attribution.discard();
    if (gpu.handle == nullptr && !gpu.untimed_reason)
      gpu.untimed_reason = untimed_cause::unreadable;
  } else {
    if (gpu.handle != nullptr) gpu.backend->discard_measurement(gpu.handle);
    gpu.handle = std::exchange(attribution.handle, nullptr);
    if (attribution.record != nullptr) frame.record = attribution.record;
    if (frame.is_nvtx_range()) frame.record->accumulator.is_nvtx_range = true;
    const bool needs_context = attribution.record == nullptr && !frame.is_nvtx_range();
    if (!needs_context && gpu.untimed_reason == untimed_cause::no_context)
      gpu.untimed_reason.reset();
  }
  // Only a frame that is timed by its operations has a launch error.
  if (const int status = attribution.launch_error; status != 0) {
    mark_failed(frame, status,
                detail::get_driver_error_name(static_cast<CUresult>(status)).c_str());
  }
  frame.record->accumulator.metrics.loading += attribution.loading_time;
}

}  // namespace gputime::core
