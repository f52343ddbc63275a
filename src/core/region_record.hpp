#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "core/operation_history.hpp"
#include "core/overhead_sampler.hpp"
#include "core/region_accumulator.hpp"

namespace gputime::core {

/// The device ordinal of a host region, or of an invocation that had no CUDA context.
inline constexpr int no_device = -1;

/// A counter that one thread increments and any may read, so it needs no locked instruction.
class single_writer_counter {
 public:
  void increment() noexcept { value_.store(get() + 1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const noexcept {
    return value_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// One thread's results for one region path on one device. Its address never changes.
struct region_record {
  explicit region_record(int ordinal) : device{ordinal} {}

  /// Invocations that the budget has skipped since the last reset.
  [[nodiscard]] std::uint64_t get_skipped_count() const noexcept {
    return total_skipped.get() - skipped_before_reset;
  }

  /// Whether nothing would be lost, or left dangling, if this record were destroyed.
  [[nodiscard]] bool is_unused() const noexcept {
    return accumulator.empty() && get_skipped_count() == 0 && deferred_count == 0 &&
           reference_count == 0;
  }

  /// Discards all closed invocations.
  void reset() {
    deferred_count = 0;
    remove_reported_results(get_skipped_count());
  }

  /// Discards what a profile has taken, which is all but the deferred invocations and any that
  /// were skipped after the first `skipped_count`.
  void remove_reported_results(std::uint64_t skipped_count) {
    region_accumulator remaining;
    if (deferred_count > 0) {
      remaining.metrics.kind = accumulator.metrics.kind;
      remaining.metrics.pending_error = accumulator.metrics.pending_error;
      remaining.is_nvtx_range = accumulator.is_nvtx_range;
    }
    accumulator = std::move(remaining);
    sampling.restart();
    skipped_before_reset += skipped_count;
  }

  const int device;
  sampling_state sampling;
  operation_history history;
  single_writer_counter total_skipped;
  std::uint64_t skipped_before_reset = 0;
  std::uint64_t deferred_count = 0;  ///< See `pending_invocation::is_deferred`.
  /// A backend raises this to keep the record and its node, other than for an open or a pending
  /// invocation, across a reset.
  std::uint64_t reference_count = 0;
  region_accumulator accumulator;
};

}  // namespace gputime::core
