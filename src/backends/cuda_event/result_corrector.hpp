#pragma once

#include <gputime/calibration.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>

#include "backends/cuda_event/raw_span.hpp"
#include "core/invocation_metadata.hpp"
#include "core/region_record.hpp"

namespace gputime::backends::cuda_event {

/// An invocation as its events measured it.
struct raw_result {
  raw_span span;
  core::invocation_metadata metadata;
  bool has_pending_error = false;
  /// It is one launch, and `event_measurement::is_adjacent`.
  bool is_adjacent_launch = false;
};

/// Subtracts the events' calibrated cost from one thread's results, and adds that cost to their
/// regions' overhead. Until a device is calibrated, it keeps the results in bounded memory.
/// Wherever `calibrated` is null, the device has no calibration yet.
class result_corrector {
 public:
  /// Adds an invocation that was timed with `event_count` events.
  void add_result(core::region_record& record, const raw_result& result, unsigned event_count,
                  const calibration* calibrated);

  /// Adds the events of an untimed invocation.
  void add_unused_events(core::region_record& record, unsigned event_count,
                         const calibration* calibrated);

  /// Adds what is deferred for `record` to `destination`, as upper bounds if still uncalibrated.
  void add_deferred_results(const core::region_record& record,
                            core::region_accumulator& destination,
                            const calibration* calibrated) const;

  void clear() noexcept { deferred_.clear(); }

 private:
  /// Results that are similar enough to be corrected as their mean.
  struct result_group {
    std::uint64_t count = 0;
    raw_result sum;  ///< The last of them, with sums in the members that are additive.
  };
  using group_key = std::array<std::uint16_t, 11>;

  struct deferred_results {
    std::map<group_key, result_group> groups;
    std::uint64_t timed_count = 0;
    std::uint64_t event_count = 0;
  };

  static group_key make_group_key(const raw_result& result);
  void apply_calibration(core::region_record& record, const calibration& calibrated);

  std::unordered_map<const core::region_record*, deferred_results> deferred_;
};

}  // namespace gputime::backends::cuda_event
