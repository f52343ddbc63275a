#pragma once

#include <gputime/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backends/cupti_activity/activity_correlator.hpp"
#include "backends/cupti_activity/activity_parser.hpp"
#include "backends/cupti_activity/buffer_pool.hpp"
#include "backends/cupti_activity/unattributed_results.hpp"
#include "core/region_tree_merger.hpp"
#include "core/shared_state.hpp"
#include "core/trace_builder.hpp"
#include "intercept/cupti_callback/cupti_library.hpp"

namespace gputime::backends::cupti_activity {

/// Why the records that CUPTI is delivering may lack timestamps.
struct flush_reason {
  untimed_cause cause = untimed_cause::unreadable;
  std::optional<int> faulted_device{};  ///< On this device, the cause is `fault` instead.
};

/// Parses completed activity buffers and correlates their records. Thread-safe.
class activity_processor {
 public:
  activity_processor(const intercept::cupti_callback::cupti_library& cupti, buffer_pool& buffers,
                     const thread_backend_list& threads, const launch_sequence& sequence,
                     core::shared_state& shared)
      : cupti_{cupti},
        buffers_{buffers},
        parser_{shared.limits},
        unattributed_{shared.tracing},
        correlator_{threads, unattributed_, sequence} {}

  /// Also releases `buffer` to the pool.
  void process_buffer(std::uint8_t* buffer, std::size_t valid_bytes);

  // Around each flush.
  void begin_flush(const flush_reason& reason);
  void end_flush();

  /// Replaces a flush once tracing has failed: the invocations that await records become untimed.
  void abandon_pending_records();

  /// The launch is gputime's own, so its record is left out.
  void add_internal_launch(std::uint32_t correlation_id);
  void count_unattributed_failure(int device, const std::string& error_name);

  /// Discards the unattributed results, of launches up to `last_correlation_id`.
  void reset(std::uint32_t last_correlation_id);

  /// Whether the first `buffer_count` buffers have been processed.
  [[nodiscard]] bool has_processed(std::uint64_t buffer_count) const;
  [[nodiscard]] std::size_t get_backlog() const;
  [[nodiscard]] std::uint64_t get_dropped_count() const;
  /// Adds the devices that executed an operation, or rejected one.
  void add_used_devices(std::set<int>& devices) const;
  void add_unattributed_results(core::region_tree_merger& regions,
                                core::trace_builder& timeline) const;
  /// Also restarts the count of dropped records.
  void take_unattributed_results(core::region_tree_merger& regions, core::trace_builder& timeline);

 private:
  void correlate_delivered();

  const intercept::cupti_callback::cupti_library& cupti_;
  buffer_pool& buffers_;

  mutable std::mutex mutex_;  // Guards what follows.
  activity_parser parser_;
  unattributed_results unattributed_;
  activity_correlator correlator_;
  std::vector<activity> delivered_;
  std::set<std::uint32_t> internal_correlation_ids_;
  std::set<int> used_devices_;
  std::uint64_t dropped_count_ = 0;
  flush_reason flush_reason_;
};

}  // namespace gputime::backends::cupti_activity
