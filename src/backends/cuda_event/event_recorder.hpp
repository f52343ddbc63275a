#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>

#include "backends/cuda_event/event_reader.hpp"
#include "backends/cuda_event/host_gap_monitor.hpp"
#include "backends/cuda_event/stream_table.hpp"
#include "support/spin_lock.hpp"
#include "support/thread_clock.hpp"

namespace gputime::backends::cuda_event {

/// Holds the lock of a thread's sink. `clock` belongs to the calling thread, which may be another.
struct locked_scope {
  locked_scope(support::spin_lock& lock, support::thread_clock& calling_thread_clock)
      : guard{lock}, clock{calling_thread_clock} {}

  std::unique_lock<support::spin_lock> guard;
  support::thread_clock& clock;
};

/// Records and reads the events on one thread's streams. Hold the sink's lock. A function that
/// takes a `locked_scope` releases it during each driver call that can block.
class event_recorder {
 public:
  explicit event_recorder(core::measurement_sink& sink) : reader{sink} {}

  /// Returns the state of `stream`, which is not capturing. Other states that no interval uses may
  /// be removed.
  stream_state& get_stream(detail::context& context, CUstream stream);
  [[nodiscard]] stream_state* find_last_used_stream(CUstream stream) const noexcept {
    return streams_.find_last_used(stream);
  }

  /// A stream may be about to begin or join a capture, so the next lookup must check for that.
  void clear_last_used_stream() noexcept { streams_.clear_last_used(); }

  [[nodiscard]] stream_counters get_counters(const stream_state& stream) const noexcept {
    const std::uint32_t other_thread_count =
        stream.activity.get_item_count() - stream.own_item_count;
    const std::uint32_t implicit_count = stream.handle == cudaStreamLegacy ? non_legacy_item_count_
                                         : stream.is_blocking              ? legacy_item_count_
                                                                           : 0;
    return {gaps.get_unobserved_count() + other_thread_count, other_thread_count,
            stream.activity.get_blocking_item_count() + stream.implicit_blocking_count,
            implicit_count};
  }

  /// The thread is submitting an item to `stream`. Like `gaps`, this needs the lock only while a
  /// measurement is open.
  void count_item(CUstream stream) noexcept {
    ++(stream == cudaStreamLegacy ? legacy_item_count_ : non_legacy_item_count_);
  }

  /// Records an event. If that fails, the point has the status.
  point_reference record_event(stream_state& stream, locked_scope& scope);

  /// Returns the newest event if it is recent and nothing can have been submitted since; else null.
  [[nodiscard]] point_reference find_current_event(const stream_state& stream,
                                                   detail::host_time now) const noexcept;

  /// Records an event that follows work, and reads earlier ones if that is due.
  point_reference record_end_event(stream_state& stream, locked_scope& scope);

  /// Calls `record_end_event` if an open interval has work that no event follows yet. Returns why
  /// the stream cannot be used, if so.
  std::optional<untimed_cause> mark_work_end(stream_state& stream, locked_scope& scope);

  void mark_all_work_ends(locked_scope& scope);

  /// A host function or a wait is about to be submitted to `stream`. Calls `mark_work_end` for
  /// each stream that it delays.
  void prepare_blocking_item(stream_state& stream, locked_scope& scope);

  /// Reads the events of a finished batch, before more work is submitted to `stream`.
  void read_finished_batch(stream_state& stream, detail::host_time now);

  /// Reads each closed invocation as it finishes, since a kernel fault makes every event
  /// unreadable. For the owning thread, which is about to wait in `call`; it returns no later than
  /// that would.
  void read_while_waiting(const detail::observed_call& call, locked_scope& scope);

  /// Reads the completed events of `device`, or of all devices. Returns whether every invocation
  /// that closed by `cutoff` has been reported.
  bool read_device_events(std::optional<int> device, detail::host_time cutoff);

  /// `stream` is about to become invalid. Work on it gets its end event first.
  void invalidate_stream(CUstream stream, locked_scope& scope);

  /// Likewise, with no CUDA call.
  void forget_stream(CUstream stream) noexcept;

  void add_used_contexts(std::set<detail::context*>& contexts);

  /// The events recorded so far. Wraps on overflow.
  [[nodiscard]] unsigned get_event_count() const noexcept { return event_count_; }

 private:
  void read_events_if_due(stream_state& stream, locked_scope& scope);
  void read_until_complete(CUevent event, locked_scope& scope);
  void sweep_streams(const detail::context& current_context);

  stream_table streams_;  // Must outlive the measurements of `reader`.
  std::size_t lookups_until_sweep_ = 0;
  unsigned event_count_ = 0;
  std::uint32_t legacy_item_count_ = 0;
  std::uint32_t non_legacy_item_count_ = 0;

 public:
  event_reader reader;
  host_gap_monitor gaps;
  detail::host_time last_wait_time;  ///< When the thread last began to wait for the GPU.
};

/// Why no event may be recorded on `stream` now, if so. A default stream's context must be current.
std::optional<untimed_cause> check_stream_usable(const stream_state& stream);

}  // namespace gputime::backends::cuda_event
