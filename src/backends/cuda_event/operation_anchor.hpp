#pragma once

#include <gputime/detail/operation_observer.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cuda_event/event_recorder.hpp"

namespace gputime::backends::cuda_event {

/// Anchors the intervals of one thread's open measurements to the operations that it submits: each
/// starts at an event just before its first operation, and ends at one just after its last. Where
/// an unobserved operation may lie beyond those, it keeps the region's own boundary. Hold the
/// sink's lock.
class operation_anchor {
 public:
  explicit operation_anchor(event_recorder& recorder) : recorder_{recorder} {}

  /// The owning thread may call this one without the lock.
  [[nodiscard]] bool has_open_measurements() const noexcept {
    return open_count_.load(std::memory_order_acquire) > 0;
  }

  /// The innermost open measurement, or null.
  [[nodiscard]] event_measurement* get_innermost() const noexcept {
    return open_.empty() ? nullptr : open_.back();
  }

  [[nodiscard]] const std::vector<event_measurement*>& get_open() const noexcept { return open_; }
  [[nodiscard]] std::uint32_t get_operation_count() const noexcept { return operation_count_; }

  void open_measurement(event_measurement& measurement);

  /// Adds an interval on a stream that `measurement` names, which starts at `start`.
  void add_named_interval(event_measurement& measurement, stream_state& stream,
                          point_reference start);

  /// Sets the ends of its intervals, and returns what it submitted. `is_owner` is whether the
  /// calling thread opened it.
  core::operation_history::invocation close_measurement(event_measurement& measurement,
                                                        locked_scope& scope, bool is_owner);

  /// Stops `measurement` with no CUDA call.
  void abort_measurement(event_measurement& measurement) noexcept;

  /// The thread is about to submit an operation. Returns the state of its stream, for
  /// `on_operation_submitted`; null if the operation is captured or the stream has no context.
  stream_state* prepare_operation(CUstream stream, locked_scope& scope);
  void on_operation_submitted(stream_state& stream, const observed_operation& operation,
                              detail::call_source source, locked_scope& scope);

  /// The thread is about to submit a host function or a wait.
  void on_host_function_or_wait(CUstream stream, locked_scope& scope);

  /// gputime has kept the thread busy for `stall`, while the device was idle.
  void add_own_stall(duration stall) noexcept { own_stall_ += stall; }

 private:
  stream_state* find_stream(CUstream stream);
  [[nodiscard]] bool is_covered(const stream_state& stream) const noexcept;
  [[nodiscard]] bool needs_anchor(stream_state& stream) const noexcept;
  void start_intervals(stream_state& stream, const observed_operation& operation);
  [[nodiscard]] bool predicts_work_end(const observed_operation& operation) const noexcept;
  std::optional<untimed_cause> end_interval(stream_interval& interval, locked_scope& scope,
                                            bool is_owner);

  event_recorder& recorder_;
  std::vector<event_measurement*> open_;    // By ascending `sequence_number`.
  std::atomic<std::size_t> open_count_{0};  // Includes one that is being closed.
  std::uint64_t last_sequence_number_ = 0;
  std::uint32_t operation_count_ = 0;
  std::uint32_t library_operation_count_ = 0;
  std::uint32_t gap_count_at_last_operation_ = 0;
  detail::host_time last_return_time_;
  duration own_stall_{};
};

}  // namespace gputime::backends::cuda_event
