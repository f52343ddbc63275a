#include "backends/cupti_activity/cupti_backend.hpp"

#include <gputime/detail/cuda/event_lease.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/detail/error/advice.hpp>
#include <gputime/device.hpp>

#include <algorithm>
#include <utility>

#include "backends/cupti_activity/activity_tracer.hpp"
#include "model/backend_queries.hpp"

namespace gputime::backends::cupti_activity {
namespace {

/// Then no more records will complete: a context that has faulted leaves them incomplete for good.
bool are_all_contexts_destroyed() {
  for (auto* context = detail::context::get_newest(); context != nullptr;
       context = context->get_next()) {
    if (context->is_alive()) return false;
  }
  return detail::context::get_newest() != nullptr;
}

}  // namespace

void cupti_backend::start(failure_handler on_failure) {
  tracer_ = &activity_tracer::start(*this, threads_, shared_, std::move(on_failure));
}

bool cupti_backend::has_failed() const noexcept {
  const activity_tracer* const tracer = tracer_;
  return tracer != nullptr && tracer->failure.get_reason() != nullptr;
}

void cupti_backend::enable_runtime_callbacks(bool prints_launches) {
  tracer_.load()->subscriber.enable_runtime_callbacks(prints_launches);
}

void cupti_backend::disable_after_fork() noexcept { tracer_.load()->disable_after_fork(); }

std::optional<std::uint32_t> cupti_backend::get_stream_id(const detail::context& context,
                                                          CUstream stream) const {
  const activity_tracer* const tracer = tracer_;
  std::uint32_t stream_id = 0;
  if (tracer == nullptr || has_failed() ||
      tracer->cupti.get_stream_id(
          context.get_handle(), detail::is_default_stream(stream) ? nullptr : stream,
          stream == CU_STREAM_PER_THREAD ? 1 : 0, &stream_id) != CUPTI_SUCCESS) {
    return std::nullopt;
  }
  return stream_id;
}

launch_position cupti_backend::get_launch_position() const {
  const activity_tracer& tracer = *tracer_;
  return {tracer.sequence.get_last_number(), tracer.sequence.get_conditional_count(),
          tracer.buffers.get_acquired_count()};
}

cupti_backend::poll_function cupti_backend::begin_collection(
    const core::collection_request& request) {
  activity_tracer* const tracer = tracer_;
  if (tracer == nullptr) return timing_backend::begin_collection(request);
  std::uint64_t buffer_count =
      request.includes_unattributed ? tracer->buffers.get_acquired_count() : 0;
  for (const cupti_thread_backend& thread : threads_) {
    buffer_count = std::max(buffer_count, thread.get_required_buffer_count());
  }
  return [this, tracer, buffer_count] { return poll(*tracer, buffer_count); };
}

bool cupti_backend::poll(activity_tracer& tracer, std::uint64_t required_buffer_count) {
  tracer.flush_completed();
  if (tracer.processor.has_processed(required_buffer_count)) return true;
  // Registers the primary contexts, in which `gputime run` may never have opened a region.
  for (int device = 0; device < detail::get_device_count(); ++device) {
    detail::context::get_primary(device);
  }
  if (const std::optional<int> faulted_device = find_newly_faulted_device()) {
    tracer.force_flush({untimed_cause::unfinished, faulted_device});
    return true;
  }
  if (!are_all_contexts_destroyed()) return false;
  tracer.force_flush({untimed_cause::lost});
  return true;
}

/// CUPTI never completes the records of a context in which a kernel has faulted. Each such context
/// is found once.
std::optional<int> cupti_backend::find_newly_faulted_device() {
  const detail::relaxed_capture_scope relaxed_capture;
  for (auto* context = detail::context::get_newest(); context != nullptr;
       context = context->get_next()) {
    if (!context->is_alive() || faulted_contexts_.contains(context)) continue;
    detail::event_lease lease{*context};
    CUresult status = context->acquire_events(1, lease.events);
    if (status == CUDA_SUCCESS) status = detail::get_driver().query_event(lease.events.front());
    if (!detail::is_kernel_fault(status)) continue;
    faulted_contexts_.insert(context);
    return context->get_device();
  }
  return std::nullopt;
}

void cupti_backend::finish() {
  if (activity_tracer* tracer = tracer_) tracer->finish();
}

void cupti_backend::add_used_devices(std::set<int>& devices) const {
  if (const activity_tracer* tracer = tracer_) tracer->processor.add_used_devices(devices);
}

void cupti_backend::add_unattributed_results(core::region_tree_merger& regions,
                                             core::trace_builder& timeline) const {
  if (const activity_tracer* tracer = tracer_) {
    tracer->processor.add_unattributed_results(regions, timeline);
  }
}

void cupti_backend::take_unattributed_results(core::region_tree_merger& regions,
                                              core::trace_builder& timeline) {
  if (activity_tracer* tracer = tracer_) {
    tracer->processor.take_unattributed_results(regions, timeline);
  }
}

void cupti_backend::describe(profile& result) const {
  const activity_tracer* const tracer = tracer_;
  if (tracer == nullptr) return;
  model::set_run_backend(result, traits.kind);
  result.start_up = tracer->subscriber.get_start_up_cost();
  result.dropped_records = tracer->processor.get_dropped_count();
}

void cupti_backend::reset() {
  if (activity_tracer* tracer = tracer_) {
    tracer->processor.reset(tracer->listener.get_last_unattributed_id());
  }
}

}  // namespace gputime::backends::cupti_activity
