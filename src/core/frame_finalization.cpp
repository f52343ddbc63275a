#include "core/frame_finalization.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <utility>

#include "core/operation_attribution.hpp"
#include "model/aggregation.hpp"

namespace gputime::core {
namespace {

void complete_metadata(detail::frame& closed, detail::host_time end_time) {
  invocation_metadata& metadata = closed.metadata;
  metadata.host_duration = detail::clamp_to_zero(end_time - metadata.start_time);
  metadata.preceding_skipped_count = static_cast<double>(closed.record->sampling.skip_count);
  metadata.nested_count = closed.nested_count.load(std::memory_order_relaxed);
}

void trace_host_time(const detail::frame& closed, trace_log& trace, std::uint64_t thread_id) {
  if (!trace.is_enabled()) return;
  const invocation_metadata& metadata = closed.metadata;
  trace.add({&closed.node->name, no_device, thread_id, metadata.start_time, metadata.host_duration,
             metadata.tag, false, closed.is_gpu() && closed.gpu.has_failed});
}

void add_gpu_flags(const detail::frame& closed) {
  const gpu_frame_state& gpu = closed.gpu;
  region_metrics& metrics = closed.record->accumulator.metrics;
  metrics.overlaps |= gpu.overlaps_parent;
  metrics.near_fault |= gpu.is_near_fault;
  metrics.cuda_started = std::max(metrics.cuda_started, gpu.cuda_initialization);
  model::merge_kind(metrics.kind, region_kind::gpu);
  metrics.debug_build |= closed.source->debug_build;
  if (const int architecture = closed.source->newest_architecture;
      architecture > metrics.built_for.value_or(0)) {
    metrics.built_for = architecture;
  }
}

void submit_to_backend(const detail::frame& closed, const measurement_sink& sink,
                       bool is_deferred) {
  const gpu_frame_state& gpu = closed.gpu;
  pending_invocation invocation{closed.record, &closed.node->name, closed.metadata,
                                gpu.initial_error != cudaSuccess, is_deferred};
  if (!gpu.backend->traits.times_replays) {
    std::string& pending_error = closed.record->accumulator.metrics.pending_error;
    if (invocation.has_pending_error && pending_error.empty()) {
      pending_error = closed.source->get_error_name(gpu.initial_error);
    }
    sink.register_invocation(invocation);
  }
  gpu.backend->submit_measurement(gpu.handle, invocation);
}

bool is_timed(const gpu_frame_state& gpu) { return !gpu.has_failed && !gpu.untimed_reason; }

/// Decides the record, the handle and the outcome of a GPU frame.
void prepare_submission(detail::frame& frame, detail::host_time end_time) {
  restrict_if_overlapping(frame);
  if (frame.attribution.is_enabled) finalize_attribution(frame);
  complete_metadata(frame, end_time);
  add_gpu_flags(frame);
}

void report_outcome(const detail::frame& closed, const measurement_sink& sink, bool is_deferred) {
  const gpu_frame_state& gpu = closed.gpu;
  if (is_timed(gpu)) return submit_to_backend(closed, sink, is_deferred);
  if (gpu.has_failed) {
    closed.record->accumulator.count_failed(closed.error_name);
  } else {
    closed.record->accumulator.count_untimed(*gpu.untimed_reason);
  }
  // The graph of a failed capture can still be replayed.
  if (gpu.backend->traits.times_replays && !gpu.untimed_reason)
    return submit_to_backend(closed, sink, false);
  if (gpu.handle != nullptr) gpu.backend->discard_measurement(gpu.handle);
}

void finalize_gpu_frame(detail::frame& closed, detail::host_time end_time, measurement_sink& sink,
                        std::uint64_t thread_id, bool is_deferred) {
  const gpu_frame_state& gpu = closed.gpu;
  if (gpu.is_submitted) {
    complete_metadata(closed, end_time);
    if (!gpu.has_failed) closed.record->accumulator.add_host_time(closed.metadata);
    return trace_host_time(closed, sink.trace, thread_id);
  }
  prepare_submission(closed, end_time);
  // A timed capture is not a call of its region; each replay is.
  if (is_timed(gpu) && gpu.backend->traits.times_replays)
    return report_outcome(closed, sink, false);
  if (!is_timed(gpu) || !is_deferred) {
    closed.record->accumulator.count_invocation(closed.metadata);
    if (!gpu.has_failed) closed.record->accumulator.add_host_time(closed.metadata);
  }
  trace_host_time(closed, sink.trace, thread_id);
  report_outcome(closed, sink, is_deferred);
}

}  // namespace

void restrict_if_overlapping(detail::frame& frame) noexcept {
  gpu_frame_state& gpu = frame.gpu;
  if (gpu.is_restricted || !frame.overlaps_other_work() || frame.is_nvtx_range()) return;
  gpu.is_restricted = true;
  if (gpu.handle != nullptr) gpu.backend->restrict_to_named_streams(gpu.handle);
}

void finalize_frame(detail::frame& closed, detail::host_time end_time, measurement_sink& sink,
                    std::uint64_t thread_id, bool is_deferred) {
  closed.is_published.store(false, std::memory_order_relaxed);
  if (closed.is_gpu()) return finalize_gpu_frame(closed, end_time, sink, thread_id, is_deferred);
  if (closed.attribution.is_enabled) finalize_attribution(closed);
  complete_metadata(closed, end_time);
  closed.record->accumulator.count_invocation(closed.metadata);
  closed.record->accumulator.add_host_time(closed.metadata);
  trace_host_time(closed, sink.trace, thread_id);
}

void submit_if_stopped(detail::frame& open, const measurement_sink& sink) {
  gpu_frame_state& gpu = open.gpu;
  if (!open.is_gpu() || !gpu.is_submittable || gpu.backend->traits.times_replays ||
      std::exchange(gpu.is_submitted, true)) {
    return;
  }
  prepare_submission(open, detail::get_host_time());
  open.record->accumulator.count_invocation(open.metadata);
  report_outcome(open, sink, false);
}

}  // namespace gputime::core
