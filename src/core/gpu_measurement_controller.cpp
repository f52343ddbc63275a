#include "core/gpu_measurement_controller.hpp"

#include <gputime/detail/cuda/context_scope.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>

#include <mutex>
#include <utility>

#include "core/error_detection.hpp"
#include "core/frame_finalization.hpp"
#include "core/limits.hpp"
#include "core/operation_attribution.hpp"
#include "support/reconstruct_object.hpp"

namespace gputime::core {
namespace {

/// Whether the work of `inner` may lie outside the measurement of the nearest enclosing invocation
/// that has the same backend.
bool overlaps_enclosing_frame(const detail::frame& inner) {
  const detail::frame* outer = inner.enclosing_frame;
  while (outer != nullptr && (!outer->is_gpu() || outer->gpu.backend != inner.gpu.backend)) {
    outer = outer->enclosing_frame;
  }
  if (outer == nullptr) return false;
  const bool is_on_other_stream =
      outer->stream != inner.stream || outer->gpu.binding.context != inner.gpu.binding.context;
  return outer->gpu.is_stopped || (is_on_other_stream && !inner.is_timed_by_operations());
}

bool is_running_on_gpu(const detail::frame& frame) {
  return frame.is_gpu() && !frame.gpu.is_stopped;
}

}  // namespace

void gpu_measurement_controller::begin_measurement(frame& opened, detail::host_time entry_time) {
  gpu_frame_state& gpu = opened.gpu;
  support::reconstruct_object(gpu);
  gpu.backend = &backends_.get(*shared_.stream_backend);
  gpu.entry_time = entry_time;
  opened.kind = frame_kind::gpu;

  bind_context(opened);
  const detail::context* const context = gpu.binding.context;
  opened.record =
      &tree_.get_record(*opened.node, context != nullptr ? context->get_device() : no_device);
  // Reading the last error would start the driver, which is for the program to do.
  if (context != nullptr ||
      (gpu.untimed_reason == untimed_cause::no_context && gpu.binding.was_driver_initialized())) {
    gpu.initial_error = opened.source->peek_last_error();
  }
  if (context != nullptr) {
    shared_.on_context_found();
    begin_in_backend(opened);
    gpu.overlaps_parent = overlaps_enclosing_frame(opened);
    if (opened.overlaps_other_work()) {
      const std::lock_guard guard{lock_};
      restrict_if_overlapping(opened);
    }
  }
  if (opened.metadata.start_time == detail::host_time{}) opened.metadata.start_time = clock_.now();
}

/// Sets the frame's context, or else its `untimed_reason`.
void gpu_measurement_controller::bind_context(frame& opened) {
  gpu_frame_state& gpu = opened.gpu;
  if (opened.is_timed_by_operations() && std::exchange(opened.is_stream_destroyed, false)) {
    opened.stream = cudaStreamLegacy;  // To such a backend, the stream only suggests a device.
  }
  if (opened.stack_depth > max_stack_depth) {
    gpu.untimed_reason = untimed_cause::too_deep;
    gpu.is_stopped = true;
  } else if (!shared_.is_cuda_usable() || opened.is_stream_destroyed) {
    gpu.untimed_reason = untimed_cause::lost;
  } else {
    gpu.binding.bind_to_stream(opened.stream);
    if (gpu.binding.context == nullptr) gpu.untimed_reason = untimed_cause::no_context;
  }
}

void gpu_measurement_controller::begin_in_backend(frame& opened) {
  gpu_frame_state& gpu = opened.gpu;
  const detail::context_scope scope{gpu.binding.get_fallback_context()};
  const measurement_request request{*gpu.binding.context, opened.stream, *opened.record,
                                    gpu.entry_time};
  if (!detail::is_capturing(opened.stream)) {
    if (opened.is_nvtx_range()) return;
    const begin_result result = gpu.backend->begin_measurement(request);
    gpu.handle = result.handle;
    if (result.start_time) opened.metadata.start_time = *result.start_time;
    return;
  }
  // The legacy stream cannot be captured; it is only unusable while a blocking stream is.
  timing_backend* const capture_backend = shared_.capture_backend;
  if (capture_backend != nullptr && opened.stream != cudaStreamLegacy) {
    thread_backend& backend = backends_.get(*capture_backend);
    gpu.handle = backend.begin_measurement(request).handle;
    if (gpu.handle != nullptr) gpu.backend = &backend;
  }
  if (gpu.handle == nullptr) gpu.untimed_reason = untimed_cause::captured;
}

detail::host_time gpu_measurement_controller::end_measurement(frame& open) {
  gpu_frame_state& gpu = open.gpu;
  gpu.is_stopped = true;
  if (!shared_.is_cuda_usable()) {
    if (gpu.handle != nullptr) abort_with_lock(open, untimed_cause::unfinished);
    return clock_.now();
  }
  if (!gpu.backend->traits.times_replays && gpu.binding.has_context_mismatch()) {
    abort_with_lock(open, untimed_cause::no_context);
    gpu.binding.context = nullptr;
  }

  detail::host_time end_time;
  if (gpu.handle != nullptr && !gpu.untimed_reason) {
    const detail::context_scope scope{gpu.binding.get_fallback_context()};
    const end_result result = gpu.backend->end_measurement(gpu.handle);
    end_time = result.end_time;
    gpu.untimed_reason = result.untimed_reason;
    // A default stream's handle stays valid after a device reset; any other does not.
    if (result.is_stream_lost && !detail::is_default_stream(open.stream)) {
      open.is_stream_destroyed = true;
    }
  } else {
    end_time = clock_.now();
  }
  if (gpu.binding.context == nullptr) move_to_current_device(open);
  if (gpu.binding.context != nullptr || is_driver_initialized()) detect_cuda_error(open);
  return end_time;
}

/// The invocation that initializes CUDA belongs in the same record as those after it.
void gpu_measurement_controller::move_to_current_device(frame& open) {
  // If the backend has failed to start meanwhile, an NVTX range's later invocations are host
  // regions, which have no device.
  if (open.is_timed_by_operations() && !shared_.observes_operations) return;
  const detail::context* const current =
      detail::context::from_handle(detail::get_current_context());
  if (current == nullptr) return;
  shared_.on_context_found();
  const std::lock_guard guard{lock_};
  open.record = &open.node->get_record(current->get_device());
  if (open.gpu.untimed_reason == untimed_cause::no_context) {
    open.gpu.cuda_initialization = open.gpu.binding.get_initialization();
  }
}

// The calling thread's last error is not the one that the invocation began with, so it is not read.
detail::host_time gpu_measurement_controller::end_measurement_on_other_thread(frame& open) {
  gpu_frame_state& gpu = open.gpu;
  if (gpu.is_stopped.exchange(true) || gpu.handle == nullptr || gpu.untimed_reason) {
    return detail::get_host_time();
  }
  const end_result result = shared_.is_cuda_usable()
                                ? gpu.backend->end_measurement_on_other_thread(gpu.handle)
                                : end_result{detail::get_host_time(), untimed_cause::unfinished};
  if (result.untimed_reason) abort_with_lock(open, *result.untimed_reason);
  return result.end_time;
}

void gpu_measurement_controller::stop_measurement(frame& open, bool is_on_owning_thread) {
  if (!is_running_on_gpu(open)) return;
  if (open.attribution.is_enabled) {
    const std::lock_guard guard{lock_};
    stop_attribution(open);
  }
  if (is_on_owning_thread) {
    end_measurement(open);
  } else {
    end_measurement_on_other_thread(open);
  }
  const std::lock_guard guard{lock_};
  open.gpu.is_submittable = true;
}

void gpu_measurement_controller::add_stream(frame& open, cudaStream_t stream) {
  gpu_frame_state& gpu = open.gpu;
  if (!is_running_on_gpu(open) || gpu.handle == nullptr || gpu.untimed_reason ||
      stream == open.stream || !shared_.is_cuda_usable()) {
    return;
  }
  const detail::context_scope scope{gpu.binding.get_fallback_context()};
  detail::context* const context =
      detail::context::from_handle(detail::context::get_stream_context_handle(stream));
  if (context == nullptr || detail::is_capturing(stream)) {
    // Such a stream has no operations to observe.
    if (open.is_timed_by_operations()) return;
    return abort_with_lock(
        open, context == nullptr ? untimed_cause::no_context : untimed_cause::captured);
  }
  if (open.attribution.is_enabled && context == gpu.binding.context) {
    const std::lock_guard guard{lock_};
    open.attribution.named_streams.push_back(stream);
  }
  if (const auto cause = gpu.backend->add_stream(gpu.handle, *context, stream)) {
    abort_with_lock(open, *cause);
  }
}

void gpu_measurement_controller::add_stream_on_other_thread(frame& open, cudaStream_t stream) {
  if (is_running_on_gpu(open) && stream != open.stream) abort_with_lock(open, untimed_cause::moved);
}

void gpu_measurement_controller::on_stream_destroy(frame& open, cudaStream_t stream) {
  const gpu_frame_state& gpu = open.gpu;
  if (is_running_on_gpu(open) && !open.is_timed_by_operations() &&
      (open.stream == stream ||
       (gpu.handle != nullptr && gpu.backend->uses_stream(gpu.handle, stream)))) {
    stop_measurement(open);
  }
  if (open.stream == stream) open.is_stream_destroyed = true;
}

void gpu_measurement_controller::abort_with_lock(frame& open, untimed_cause cause) noexcept {
  const std::lock_guard guard{lock_};
  gpu_frame_state& gpu = open.gpu;
  if (gpu.untimed_reason) return;
  gpu.untimed_reason = cause;
  if (gpu.handle != nullptr) gpu.backend->abort_measurement(gpu.handle);
}

}  // namespace gputime::core
