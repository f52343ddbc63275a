#include "backends/cupti_activity/unattributed_results.hpp"

#include <limits>

namespace gputime::backends::cupti_activity {

core::region_accumulator& unattributed_results::get_accumulator(int device) {
  if (root.children.empty()) {
    root.add_child("(outside regions)", std::numeric_limits<std::uint64_t>::max());  // Listed last.
  }
  core::region_accumulator& accumulator = root.children.front()->get_record(device).accumulator;
  accumulator.metrics.kind = region_kind::loose;
  return accumulator;
}

void unattributed_results::add_activity(const activity& executed) {
  const bool precedes_reset =
      last_reset_ &&
      static_cast<std::int32_t>(executed.correlation_id - last_reset_->last_correlation_id) <= 0;
  if (executed.name == nullptr || executed.is_listed || precedes_reset) return;
  core::region_accumulator& accumulator = get_accumulator(executed.device);
  core::invocation_metadata metadata;
  metadata.start_time = executed.has_timestamps ? executed.start_time : detail::get_host_time();
  accumulator.count_invocation(metadata);
  if (!executed.has_timestamps) {
    accumulator.metrics.near_fault |= executed.missing_timestamp_cause == untimed_cause::fault;
    return accumulator.count_untimed(executed.missing_timestamp_cause);
  }
  accumulator.add_gpu_time(backend_kind::cupti_activity,
                           detail::time_sample::make_exact(executed.get_duration()), metadata);
  executed.add_to(accumulator, trace);
}

void unattributed_results::count_failed_launch(int device, const std::string& error_name) {
  core::region_accumulator& accumulator = get_accumulator(device);
  core::invocation_metadata metadata;
  metadata.start_time = detail::get_host_time();
  accumulator.count_invocation(metadata);
  accumulator.count_failed(error_name);
}

void unattributed_results::reset(std::uint32_t last_correlation_id,
                                 std::uint64_t acquired_buffer_count) {
  root.reset_subtree();
  trace.clear();
  last_reset_ = reset_point{last_correlation_id, acquired_buffer_count};
}

void unattributed_results::on_buffers_completed(std::uint64_t completed_buffer_count) noexcept {
  if (last_reset_ && completed_buffer_count >= last_reset_->acquired_buffer_count) {
    last_reset_.reset();
  }
}

}  // namespace gputime::backends::cupti_activity
