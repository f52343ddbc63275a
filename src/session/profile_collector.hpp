#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/profile.hpp>

#include <atomic>
#include <mutex>
#include <optional>
#include <set>

#include "core/recorder_pool.hpp"
#include "core/shared_state.hpp"
#include "core/timing_backend.hpp"
#include "session/backend_selector.hpp"
#include "session/system_monitor.hpp"

namespace gputime::session {

/// Collects the backends' results, and builds a profile from all threads' records. Thread-safe.
class profile_collector {
 public:
  profile_collector(core::shared_state& shared, const core::recorder_pool& recorders,
                    backend_selector& selector, system_monitor& monitor)
      : shared_{shared}, recorders_{recorders}, selector_{selector}, monitor_{monitor} {}

  /// Waits up to `timeout` for the results that `request` names. Returns whether all have arrived.
  bool collect_results(const core::collection_request& request, duration timeout);

  /// Calibrates `device`, or all devices, where results need that and prewarming has not.
  void calibrate_devices(std::optional<int> device);

  /// Collects and builds, for `gputime::snapshot`.
  profile take_snapshot();

  /// For `gputime::snapshot_and_reset`.
  profile take_snapshot_and_reset();

  /// Builds a profile of what has been collected and of the open invocations, with no CUDA call.
  /// With `is_last`, the process is ending, and the results may be moved to save memory.
  profile build_report(bool is_last);

  /// Like `build_report`, but without findings, which the reader of a checkpoint computes.
  profile build_checkpoint();

  /// Calls `system_monitor::watch_devices` with the devices that have run an operation.
  void watch_devices();

  /// Collects for up to `timeout`. No CUDA call is made afterwards.
  void collect_final_results(duration timeout) noexcept;

  /// While the returned lock is held, no other thread reads a CUDA event.
  [[nodiscard]] std::unique_lock<std::mutex> block_collection() {
    return std::unique_lock{collection_mutex_};
  }

  void reset();

 private:
  struct build_options {
    bool counts_open_invocations = false;
    bool takes_results = false;  ///< The next profile begins where this one ends.
    bool computes_findings = true;
  };

  void collect_for_snapshot();
  profile build_profile(build_options options);
  [[nodiscard]] std::set<int> list_used_devices() const;
  void flush_host_results();
  void restart_usage();

  core::shared_state& shared_;
  const core::recorder_pool& recorders_;
  backend_selector& selector_;
  system_monitor& monitor_;
  std::atomic<detail::host_time> start_time_{detail::get_host_time()};
  std::mutex collection_mutex_;
  std::mutex snapshot_and_reset_mutex_;
};

}  // namespace gputime::session
