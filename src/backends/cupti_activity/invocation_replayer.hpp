#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/cupti_activity/activity.hpp"
#include "backends/cupti_activity/interval_union.hpp"
#include "backends/cupti_activity/launch_log.hpp"
#include "core/measurement_sink.hpp"

namespace gputime::backends::cupti_activity {

/// Adds one invocation whose operations spanned `span`, and ran for `busy_duration` of that.
void add_span(core::region_accumulator& accumulator, core::invocation_metadata metadata,
              duration span, duration busy_duration, bool has_pending_error);

/// Replays one thread's log: it tracks which invocations were open, gives them the activities of
/// each launch, and reports each one that closes. Hold the sink's lock.
class invocation_replayer {
 public:
  explicit invocation_replayer(core::measurement_sink& sink) : sink_{sink} {}

  void replay_begin(const begin_entry& entry) { open_invocations_.emplace_back().begin = entry; }
  void replay_stop(const stop_entry& entry) { find_invocation(entry.handle)->is_stopped = true; }
  void replay_close(const close_entry& entry);

  /// Sets `is_listed` in the activities that a region takes. A launch from before a reset counts
  /// only toward the spans of invocations that were open across it.
  void replay_launch(const launch_entry& launch, std::span<activity> activities);

  /// Leaves the open invocations untimed.
  void invalidate_open_invocations(untimed_cause cause);

 private:
  /// An invocation's operations on one device.
  struct device_span {
    int device;
    std::uint32_t first_stream_id;
    detail::host_time start_time;
    detail::host_time end_time;
    interval_union busy_intervals;
  };

  struct open_invocation {
    begin_entry begin;
    bool is_stopped = false;
    bool has_captured_kernel = false;
    std::optional<untimed_cause> untimed_reason;
    std::vector<device_span> spans;
    duration concurrent_time{};

    void add_launch(const launch_entry& launch, std::span<const activity> activities);
    void extend_span(const activity& executed, detail::host_time watermark);
    [[nodiscard]] core::region_record& get_record(int device) const;
  };

  std::vector<open_invocation>::iterator find_invocation(core::measurement_handle handle);
  void list_activities(const launch_entry& launch, std::span<activity> activities,
                       const open_invocation& innermost);
  [[nodiscard]] bool is_starved(const launch_entry& launch, const activity& executed) const;

  core::measurement_sink& sink_;
  std::vector<open_invocation> open_invocations_;  // Outermost first.
  detail::host_time last_end_time_;                // Of any activity so far.
};

}  // namespace gputime::backends::cupti_activity
