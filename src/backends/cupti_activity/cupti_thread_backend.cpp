#include "backends/cupti_activity/cupti_thread_backend.hpp"

#include <algorithm>
#include <mutex>

#include "backends/cupti_activity/invocation_replayer.hpp"
#include "support/exception_logging.hpp"

namespace gputime::backends::cupti_activity {

/// With the sink's lock.
void cupti_thread_backend::log_stream(logged_measurement& window, core::region_record* record,
                                      CUstream stream, std::uint32_t stream_id) {
  window.uses_legacy_stream |= stream == CU_STREAM_LEGACY;
  window.uses_per_thread_stream |= stream == CU_STREAM_PER_THREAD;
  window_log_.push_back({&window, window_stream_entry{record, window.window_context->get_device(),
                                                      stream_id, source_.get_launch_position()}});
}

core::begin_result cupti_thread_backend::begin_measurement(
    const core::measurement_request& request) {
  const auto stream_id = source_.get_stream_id(request.context, request.stream);
  if (!stream_id) return {};
  const std::lock_guard guard{sink.lock};
  logged_measurement& window = handles_.acquire() = {{}, &request.context};
  ++request.record.reference_count;
  log_stream(window, &request.record, request.stream, *stream_id);
  return {&window};
}

// It never fails, since the thread's launches can still time the invocation.
std::optional<untimed_cause> cupti_thread_backend::add_stream(core::measurement_handle handle,
                                                              detail::context& context,
                                                              CUstream stream) {
  auto& window = *static_cast<logged_measurement*>(handle);
  const auto stream_id =
      &context == window.window_context ? source_.get_stream_id(context, stream) : std::nullopt;
  const std::lock_guard guard{sink.lock};
  window.misses_stream |= !stream_id;
  if (stream_id) log_stream(window, nullptr, stream, *stream_id);
  return std::nullopt;
}

core::end_result cupti_thread_backend::end_measurement(core::measurement_handle handle) {
  const core::end_result result{detail::get_host_time()};
  const std::lock_guard guard{sink.lock};
  const launch_position position = source_.get_launch_position();
  static_cast<logged_measurement*>(handle)->required_buffer_count = position.acquired_buffer_count;
  window_log_.push_back({handle, window_end_entry{position}});
  return result;
}

core::end_result cupti_thread_backend::end_measurement_on_other_thread(
    core::measurement_handle handle) {
  const auto& window = *static_cast<logged_measurement*>(handle);
  CUcontext current = detail::get_current_context();
  const bool is_other_context =
      current != nullptr && current != window.window_context->get_handle();
  core::end_result result = end_measurement(handle);
  if (window.uses_per_thread_stream || (window.uses_legacy_stream && is_other_context)) {
    result.untimed_reason = untimed_cause::moved;
  }
  return result;
}

void cupti_thread_backend::restrict_to_named_streams(core::measurement_handle handle) noexcept {
  support::invoke_and_log_exceptions(
      [&] { window_log_.push_back({handle, window_restrict_entry{}}); });
}

core::measurement_handle cupti_thread_backend::begin_attributed_measurement(
    core::region_node& node, core::region_record& record, bool is_host_region) {
  logged_measurement& state = handles_.acquire() = {};
  ++record.reference_count;
  log_.emplace_back(begin_entry{&state, &node, &record, is_host_region});
  return &state;
}

void cupti_thread_backend::stop_attribution(core::measurement_handle handle) {
  log_.emplace_back(stop_entry{handle});
}

void cupti_thread_backend::submit_measurement(core::measurement_handle handle,
                                              const core::pending_invocation& invocation) {
  const auto* const measurement = static_cast<logged_measurement*>(handle);
  std::optional<untimed_cause> cause;
  if (measurement != nullptr && measurement->misses_stream) cause = untimed_cause::moved;
  if (source_.has_failed()) cause = untimed_cause::dropped;
  if (measurement != nullptr && !cause) return log_close(handle, invocation);

  core::pending_invocation completed = invocation;
  core::region_accumulator* const accumulator = sink.complete_invocation(completed);
  if (measurement != nullptr) discard_measurement(handle);
  if (accumulator == nullptr) return;
  if (cause) return accumulator->count_untimed(*cause);
  add_span(*accumulator, completed.metadata, {}, {}, completed.has_pending_error);
}

void cupti_thread_backend::discard_measurement(core::measurement_handle handle) {
  log_close(handle, {});
}

void cupti_thread_backend::log_close(core::measurement_handle handle,
                                     const core::pending_invocation& invocation) {
  auto& closed = *static_cast<logged_measurement*>(handle);
  if (closed.window_context == nullptr) {
    log_.emplace_back(close_entry{handle, invocation});
    required_buffer_count_ = std::max(required_buffer_count_, buffer_count_at_last_launch_);
  } else {
    window_log_.push_back({handle, window_close_entry{invocation}});
    if (invocation.record != nullptr) {
      required_buffer_count_ = std::max(required_buffer_count_, closed.required_buffer_count);
    }
  }
  handles_.release(closed);
}

void cupti_thread_backend::add_launch(launch_entry launch) {
  launch.epoch = sink.get_epoch();
  log_.emplace_back(launch);
  buffer_count_at_last_launch_ =
      std::max(buffer_count_at_last_launch_, launch.acquired_buffer_count);
  if (launch.log_count > 0) active_correlation_id_.store(0, std::memory_order_relaxed);
}

std::uint32_t cupti_thread_backend::take_logs(launch_log& empty_launch_log,
                                              window_log& empty_window_log) {
  const std::lock_guard guard{sink.lock};
  empty_launch_log.swap(log_);
  empty_window_log.swap(window_log_);
  return active_correlation_id_;
}

std::uint64_t cupti_thread_backend::get_required_buffer_count() const {
  const std::lock_guard guard{sink.lock};
  return required_buffer_count_;
}

}  // namespace gputime::backends::cupti_activity
