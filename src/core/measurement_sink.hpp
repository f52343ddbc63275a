#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <string>

#include "core/invocation_metadata.hpp"
#include "core/region_record.hpp"
#include "core/trace_log.hpp"
#include "support/spin_lock.hpp"

namespace gputime::core {

/// A closed invocation whose GPU time a backend has yet to report.
struct pending_invocation {
  region_record* record = nullptr;
  const std::string* name = nullptr;
  invocation_metadata metadata;
  bool has_pending_error = false;  ///< See `region_accumulator::add_gpu_time`.
  /// It closed after `snapshot_and_reset` began, too late for that to wait for it. It is counted,
  /// with its host time, only once it is complete, so that all of it is in one profile.
  bool is_deferred = false;
  std::uint64_t epoch = 0;
  std::uint64_t profile_index = 0;
};

/// Where one thread's backends report their results, from that thread or from any other.
class measurement_sink {
 public:
  explicit measurement_sink(trace_quota& quota) : trace{quota} {}

  /// Counts `invocation` as pending in its record until `complete_invocation`.
  void register_invocation(pending_invocation& invocation) const noexcept {
    invocation.epoch = epoch_;
    invocation.profile_index = profile_index_;
    region_record& record = *invocation.record;
    ++(invocation.is_deferred ? record.deferred_count : record.accumulator.pending_count);
  }

  /// Returns the accumulator to which the backend must add the outcome of `invocation`, or null if
  /// a reset has discarded the invocation, whose record and name may then no longer exist. Read
  /// `invocation.metadata` only afterwards.
  [[nodiscard]] region_accumulator* complete_invocation(pending_invocation& invocation) const {
    const bool is_reported = !invocation.is_deferred && invocation.profile_index != profile_index_;
    if (invocation.epoch != epoch_ || is_reported) return nullptr;
    region_accumulator& accumulator = invocation.record->accumulator;
    if (invocation.is_deferred) {
      --invocation.record->deferred_count;
      accumulator.count_invocation(invocation.metadata);
      accumulator.add_host_time(invocation.metadata);
    } else {
      --accumulator.pending_count;
    }
    return &accumulator;
  }

  /// The number of resets so far.
  [[nodiscard]] std::uint64_t get_epoch() const noexcept { return epoch_; }

  /// Discards the trace and every pending invocation.
  void reset() noexcept {
    ++epoch_;
    trace.clear();
  }

  /// A profile has taken the trace, and every pending invocation that is not deferred.
  void remove_reported_results() noexcept {
    ++profile_index_;
    trace.clear();
  }

  /// The thread's lock. It guards this sink, the thread's region tree and its backends' results.
  support::spin_lock lock;
  trace_log trace;

 private:
  std::uint64_t epoch_ = 0;
  std::uint64_t profile_index_ = 0;
};

}  // namespace gputime::core
