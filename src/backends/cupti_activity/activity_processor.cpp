#include "backends/cupti_activity/activity_processor.hpp"

namespace gputime::backends::cupti_activity {

void activity_processor::process_buffer(std::uint8_t* buffer, std::size_t valid_bytes) {
  const std::lock_guard lock{mutex_};
  CUpti_Activity* record = nullptr;
  CUptiResult status = CUPTI_SUCCESS;
  while ((status = cupti_.get_next_record(buffer, valid_bytes, &record)) == CUPTI_SUCCESS) {
    std::optional<activity> executed = parser_.parse_record(*record);
    if (!executed) continue;
    if (internal_correlation_ids_.erase(executed->correlation_id) != 0) executed->name = nullptr;
    executed->missing_timestamp_cause = executed->device == flush_reason_.faulted_device
                                            ? untimed_cause::fault
                                            : flush_reason_.cause;
    used_devices_.insert(executed->device);
    delivered_.push_back(*executed);
  }
  // Any other status, such as CUPTI_ERROR_INVALID_KIND, hides the rest of the buffer.
  if (status != CUPTI_ERROR_MAX_LIMIT_REACHED && valid_bytes > 0) {
    correlator_.on_records_dropped(buffers_.get_acquired_count());
    ++dropped_count_;
  }
  buffers_.release_buffer(buffer, valid_bytes);
  correlate_delivered();
}

/// With `mutex_`.
void activity_processor::correlate_delivered() {
  const std::uint64_t completed_buffer_count = buffers_.get_completed_count();
  std::size_t newly_dropped_count = 0;
  // A process that has run nothing may never finish the backend, and CUPTI may be shutting down.
  if (buffers_.get_acquired_count() > 0) {
    cupti_.get_dropped_record_count(nullptr, 0, &newly_dropped_count);
  }
  if (newly_dropped_count > 0) correlator_.on_records_dropped(buffers_.get_acquired_count());
  dropped_count_ += newly_dropped_count;
  correlator_.correlate_activities(delivered_, completed_buffer_count);
  delivered_.clear();
}

void activity_processor::begin_flush(const flush_reason& reason) {
  const std::lock_guard lock{mutex_};
  flush_reason_ = reason;
}

void activity_processor::end_flush() {
  const std::lock_guard lock{mutex_};
  correlate_delivered();
  flush_reason_ = {};
}

void activity_processor::abandon_pending_records() {
  const std::lock_guard lock{mutex_};
  correlator_.on_records_dropped(buffers_.get_acquired_count());
  buffers_.abandon_buffers();
  correlator_.correlate_activities({}, buffers_.get_completed_count());
}

void activity_processor::add_internal_launch(std::uint32_t correlation_id) {
  const std::lock_guard lock{mutex_};
  internal_correlation_ids_.insert(correlation_id);
}

void activity_processor::count_unattributed_failure(int device, const std::string& error_name) {
  const std::lock_guard lock{mutex_};
  if (device != core::no_device) used_devices_.insert(device);
  unattributed_.count_failed_launch(device, error_name);
}

void activity_processor::reset(std::uint32_t last_correlation_id) {
  const std::lock_guard lock{mutex_};
  unattributed_.reset(last_correlation_id, buffers_.get_acquired_count());
  correlator_.reset();
  dropped_count_ = 0;
}

bool activity_processor::has_processed(std::uint64_t buffer_count) const {
  const std::lock_guard lock{mutex_};  // A buffer is released before its records are correlated.
  return buffers_.get_completed_count() >= buffer_count;
}

std::size_t activity_processor::get_backlog() const {
  const std::lock_guard lock{mutex_};
  return correlator_.get_backlog();
}

std::uint64_t activity_processor::get_dropped_count() const {
  const std::lock_guard lock{mutex_};
  return dropped_count_;
}

void activity_processor::add_used_devices(std::set<int>& devices) const {
  const std::lock_guard lock{mutex_};
  devices.insert(used_devices_.begin(), used_devices_.end());
}

void activity_processor::add_unattributed_results(core::region_tree_merger& regions,
                                                  core::trace_builder& timeline) const {
  const std::lock_guard lock{mutex_};
  regions.add_tree(unattributed_.root);
  timeline.add_log(unattributed_.trace);
}

void activity_processor::take_unattributed_results(core::region_tree_merger& regions,
                                                   core::trace_builder& timeline) {
  const std::lock_guard lock{mutex_};
  regions.take_tree(unattributed_.root);
  timeline.add_log(unattributed_.trace);
  unattributed_.trace.clear();
  dropped_count_ = 0;
}

}  // namespace gputime::backends::cupti_activity
