#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "backends/cupti_activity/activity.hpp"
#include "backends/cupti_activity/interval_union.hpp"
#include "backends/cupti_activity/launch_sequence.hpp"
#include "backends/cupti_activity/window_log.hpp"

namespace gputime::backends::cupti_activity {

/// Gives the windows of all threads their activities, and reports each that times an invocation.
/// See window_log.hpp. It is not thread-safe, and takes the sinks' locks itself.
class window_tracker {
 public:
  explicit window_tracker(const launch_sequence& sequence) : sequence_{sequence} {}

  /// Apply a log before adding any activity that was delivered before the log was taken.
  void apply_log(const window_log& log, core::measurement_sink& sink);

  /// Adds each activity to the windows that contain it. If the newest of those is restricted, this
  /// also lists the activity in that region and sets its `is_listed`. It reorders `delivered`.
  void add_activities(std::span<activity> delivered);

  /// Reports the closed windows whose records lie in the first `completed_buffer_count` buffers.
  void report_windows(std::uint64_t completed_buffer_count);

  /// Leaves every window untimed that may still be waiting for a record.
  void invalidate_windows(untimed_cause cause);

  /// The launches so far are not to be listed in any region.
  void reset() noexcept { last_launch_at_reset_ = sequence_.get_last_number(); }

 private:
  struct named_stream {
    int device;
    std::uint32_t stream_id;
    std::int64_t begin_number;  ///< The window has the launches after this one.
  };

  struct window {
    core::measurement_sink* sink = nullptr;
    core::region_record* record = nullptr;  ///< The window holds a reference to it.
    std::vector<named_stream> streams;
    launch_position begin;
    launch_position end{.last_number = std::numeric_limits<std::int64_t>::max()};
    bool is_restricted = false;
    std::optional<core::pending_invocation> invocation;  ///< Set once it is closed.

    std::int64_t last_added_number = 0;
    std::optional<untimed_cause> untimed_reason;
    detail::host_time start_time = detail::host_time::max();
    detail::host_time end_time;
    interval_union busy_intervals;

    [[nodiscard]] bool contains_launch(std::int64_t number,
                                       std::span<const activity> activities) const;
    void add_launch(std::int64_t number, std::span<const activity> activities);
    void report_invocation();
  };

  using window_map = std::multimap<std::int64_t, window>;  // By `begin.last_number`.

  void apply_entry(const window_entry& entry, core::measurement_sink& sink);

  const launch_sequence& sequence_;
  window_map windows_;
  std::unordered_map<core::measurement_handle, window_map::iterator> open_windows_;
  std::int64_t last_launch_at_reset_ = 0;
};

}  // namespace gputime::backends::cupti_activity
