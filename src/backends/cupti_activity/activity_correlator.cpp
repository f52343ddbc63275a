#include "backends/cupti_activity/activity_correlator.hpp"

#include <mutex>
#include <utility>

namespace gputime::backends::cupti_activity {

void activity_correlator::take_log(cupti_thread_backend& thread) {
  const std::uint32_t active_id = thread.take_logs(taken_log_, taken_window_log_);
  if (active_id != 0) correlations_.try_emplace(active_id);
  windows_.apply_log(taken_window_log_, thread.sink);
  taken_window_log_.clear();
  if (taken_log_.empty()) return;

  thread_correlation_state& state = thread_states_.try_emplace(&thread, thread.sink).first->second;
  for (const log_entry& entry : taken_log_) {
    if (const auto* launch = std::get_if<launch_entry>(&entry)) {
      correlations_[launch->correlation_id].unreplayed_count +=
          static_cast<std::ptrdiff_t>(launch->log_count);
    }
    state.unreplayed_entries.push_back(entry);
  }
  taken_log_.clear();
}

void activity_correlator::correlate_activities(std::span<activity> delivered,
                                               std::uint64_t completed_buffer_count) {
  for (cupti_thread_backend& thread : threads_) take_log(thread);
  if (std::exchange(has_newly_dropped_records_, false)) {
    windows_.invalidate_windows(untimed_cause::dropped);
  }
  windows_.add_activities(delivered);
  windows_.report_windows(completed_buffer_count);
  for (const activity& executed : delivered) {
    const auto correlation = correlations_.find(executed.correlation_id);
    if (correlation == correlations_.end()) {
      unattributed_.add_activity(executed);
    } else {
      correlation->second.activities.push_back(executed);
      ++stored_activity_count_;
    }
  }
  for (auto& [thread, state] : thread_states_) replay_entries(state, completed_buffer_count);
  unattributed_.on_buffers_completed(completed_buffer_count);
}

void activity_correlator::replay_launch(thread_correlation_state& state,
                                        const launch_entry& launch) {
  const auto correlation = correlations_.find(launch.correlation_id);
  auto& [unreplayed_count, activities] = correlation->second;
  if (launch.acquired_buffer_count < first_reliable_buffer_count_ &&
      launch.relation != core::operation_relation::concurrent) {
    state.replayer.invalidate_open_invocations(untimed_cause::dropped);
  }
  state.replayer.replay_launch(launch, activities);
  if (--unreplayed_count != 0) return;

  if (launch.epoch == state.sink.get_epoch()) {
    for (const activity& executed : activities) unattributed_.add_activity(executed);
  }
  stored_activity_count_ -= activities.size();
  correlations_.erase(correlation);
}

void activity_correlator::replay_entries(thread_correlation_state& state,
                                         std::uint64_t completed_buffer_count) {
  for (; !state.unreplayed_entries.empty(); state.unreplayed_entries.pop_front()) {
    const log_entry& entry = state.unreplayed_entries.front();
    const auto* launch = std::get_if<launch_entry>(&entry);
    if (launch != nullptr && launch->acquired_buffer_count > completed_buffer_count) return;

    // Held for one entry at a time, since the log's thread may be waiting for it.
    const std::lock_guard guard{state.sink.lock};
    if (launch != nullptr) {
      replay_launch(state, *launch);
    } else if (const auto* begin = std::get_if<begin_entry>(&entry)) {
      state.replayer.replay_begin(*begin);
    } else if (const auto* stop = std::get_if<stop_entry>(&entry)) {
      state.replayer.replay_stop(*stop);
    } else {
      state.replayer.replay_close(std::get<close_entry>(entry));
    }
  }
}

}  // namespace gputime::backends::cupti_activity
