#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "backends/cupti_activity/activity.hpp"
#include "backends/cupti_activity/cupti_thread_backend.hpp"
#include "backends/cupti_activity/invocation_replayer.hpp"
#include "backends/cupti_activity/launch_log.hpp"
#include "backends/cupti_activity/unattributed_results.hpp"
#include "backends/cupti_activity/window_tracker.hpp"

namespace gputime::backends::cupti_activity {

/// Matches activities, which CUPTI delivers late and in any order, with the threads' launch logs by
/// correlation id. It is not thread-safe.
class activity_correlator {
 public:
  activity_correlator(const thread_backend_list& threads, unattributed_results& unattributed,
                      const launch_sequence& sequence)
      : threads_{threads}, unattributed_{unattributed}, windows_{sequence} {}

  /// Takes newly `delivered` activities, and replays each log up to the first launch whose records
  /// may lie beyond the first `completed_buffer_count` buffers. It reorders `delivered`.
  void correlate_activities(std::span<activity> delivered, std::uint64_t completed_buffer_count);

  /// CUPTI has dropped records, which may belong to any launch so far that is not yet replayed.
  void on_records_dropped(std::uint64_t acquired_buffer_count) {
    first_reliable_buffer_count_ = acquired_buffer_count + 1;
    has_newly_dropped_records_ = true;
  }

  /// See `window_tracker::reset`.
  void reset() noexcept { windows_.reset(); }

  /// The launches and activities that are waiting for a buffer to complete.
  [[nodiscard]] std::size_t get_backlog() const noexcept {
    return correlations_.size() + stored_activity_count_;
  }

 private:
  struct thread_correlation_state {
    explicit thread_correlation_state(core::measurement_sink& thread_sink)
        : sink{thread_sink}, replayer{thread_sink} {}

    core::measurement_sink& sink;
    invocation_replayer replayer;
    std::deque<log_entry> unreplayed_entries;
  };

  /// One runtime call may make several driver launches with the same correlation id, and a worker's
  /// launch is in several logs.
  struct correlation_entry {
    /// Negative if other logs were replayed before that of the launching thread was taken.
    std::ptrdiff_t unreplayed_count = 0;
    std::vector<activity> activities;
  };

  void take_log(cupti_thread_backend& thread);
  void replay_entries(thread_correlation_state& state, std::uint64_t completed_buffer_count);
  void replay_launch(thread_correlation_state& state, const launch_entry& launch);

  const thread_backend_list& threads_;
  unattributed_results& unattributed_;
  std::map<const cupti_thread_backend*, thread_correlation_state> thread_states_;
  std::unordered_map<std::uint32_t, correlation_entry> correlations_;
  std::size_t stored_activity_count_ = 0;
  window_tracker windows_;
  // Kept for their capacity.
  launch_log taken_log_;
  window_log taken_window_log_;

  bool has_newly_dropped_records_ = false;
  std::uint64_t first_reliable_buffer_count_ = 0;
};

}  // namespace gputime::backends::cupti_activity
