#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/host_clock.hpp>
#include <gputime/profile.hpp>

#include <cuda.h>

#include <optional>

#include "core/measurement_sink.hpp"
#include "core/region_node.hpp"

namespace gputime::core {

/// What the core must know about a backend's way of timing.
struct backend_traits {
  backend_kind kind = backend_kind::none;
  /// It times the operations that are attributed to an invocation, on any stream, and submits
  /// nothing to a stream itself.
  bool observes_operations = false;
  /// Its invocations are graph captures, and a region's calls are their replays.
  bool times_replays = false;
};

/// The base of a backend's state for one invocation. Only that backend looks inside.
struct measurement_state {};
using measurement_handle = measurement_state*;

struct measurement_request {
  detail::context& context;
  CUstream stream;
  region_record& record;
  detail::host_time entry_time;  ///< When the program entered gputime to open the region.
};

struct begin_result {
  measurement_handle handle = nullptr;
  std::optional<detail::host_time>
      start_time{};  ///< The host time, if the backend has just read it.
};

struct end_result {
  detail::host_time end_time;  ///< The host time before the backend did any work.
  std::optional<untimed_cause> untimed_reason{};
  bool is_stream_lost = false;  ///< The stream or its context no longer exists.
};

/// One thread's part of a `timing_backend`. The core drives each handle through
///
///     begin_measurement -> [add_stream] -> end_measurement -> submit_ or discard_measurement
///
/// where `abort_measurement` may come at any point, and `end_measurement` may then be left out. A
/// backend that observes operations also gets a handle from `begin_attributed_measurement`, which
/// is the one submitted unless the other has been restricted to its named streams.
class thread_backend {
 public:
  thread_backend(const thread_backend&) = delete;
  thread_backend& operator=(const thread_backend&) = delete;

  // The owning thread calls these, without the sink's lock.

  /// A backend that times replays returns a null handle if it cannot time this capture.
  virtual begin_result begin_measurement(const measurement_request& /*request*/) { return {}; }

  /// Extends the measurement to `stream`, which is not capturing. Returns why it cannot, if so.
  virtual std::optional<untimed_cause> add_stream(measurement_handle /*handle*/,
                                                  detail::context& /*context*/,
                                                  CUstream /*stream*/) {
    return std::nullopt;
  }

  virtual end_result end_measurement(measurement_handle /*handle*/) {
    return {detail::get_host_time()};
  }

  /// `end_measurement` for any thread but the owner, likewise without the sink's lock. The
  /// result's `untimed_reason` is `moved` if only the owner could have ended the measurement.
  virtual end_result end_measurement_on_other_thread(measurement_handle /*handle*/) {
    return {detail::get_host_time(), untimed_cause::moved};
  }

  /// Control returns to the program, with nothing submitted since `end_measurement`.
  virtual void on_return_to_program(detail::host_time /*now*/) noexcept {}

  /// Whether `end_measurement` would submit something to `stream`.
  [[nodiscard]] virtual bool uses_stream(measurement_handle /*handle*/,
                                         CUstream /*stream*/) const noexcept {
    return false;
  }

  // Any thread calls these, with the sink's lock.

  /// The invocation overlaps others on its thread, so only the operations on the streams that it
  /// names are its own. Call it at any time before the measurement is submitted.
  virtual void restrict_to_named_streams(measurement_handle /*handle*/) noexcept {}

  /// Ends the measurement with no CUDA call. It will be discarded.
  virtual void abort_measurement(measurement_handle /*handle*/) noexcept {}

  /// The invocation has closed, and the backend must report its outcome to the sink, now or later.
  /// `handle` is null if the backend observes operations and the invocation had none. If the
  /// backend times replays, `invocation` only describes the capture and is not pending.
  virtual void submit_measurement(measurement_handle handle,
                                  const pending_invocation& invocation) = 0;

  /// The invocation has closed and needs no GPU time.
  virtual void discard_measurement(measurement_handle handle) = 0;

  /// The first operation of an open invocation of `node` was submitted. Invocations come outermost
  /// first, and include host regions and those that another backend times.
  virtual measurement_handle begin_attributed_measurement(region_node& /*node*/,
                                                          region_record& /*record*/,
                                                          bool /*is_host_region*/) {
    return nullptr;
  }

  /// Later operations do not belong to that invocation.
  virtual void stop_attribution(measurement_handle /*handle*/) {}

  /// By how much timing one invocation delays a stream of `device`, if that is known.
  [[nodiscard]] virtual std::optional<duration> get_stream_delay(int /*device*/) const noexcept {
    return std::nullopt;
  }

  /// Adds any results that the backend has deferred for `record` to `copy`, which goes into a
  /// profile.
  virtual void add_deferred_results(const region_record& /*record*/,
                                    region_accumulator& /*copy*/) const {}

  /// The thread's results have been discarded, or a profile has taken them. Drop what
  /// `add_deferred_results` would add; the sink decides which pending invocations still count.
  virtual void on_reset() noexcept {}

  /// The thread is exiting. A later thread will take over this object.
  virtual void on_thread_exit() noexcept {}

  const backend_traits traits;

 protected:
  explicit thread_backend(backend_traits backend) noexcept : traits{backend} {}
  ~thread_backend() = default;
};

}  // namespace gputime::core
