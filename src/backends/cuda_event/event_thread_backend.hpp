#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/host_clock.hpp>

#include <cstdint>
#include <optional>

#include "backends/cuda_event/callback_controller.hpp"
#include "backends/cuda_event/event_recorder.hpp"
#include "backends/cuda_event/operation_anchor.hpp"
#include "core/limits.hpp"
#include "core/thread_backend.hpp"
#include "support/thread_clock.hpp"

namespace gputime::backends::cuda_event {

/// Times one thread's invocations with CUDA events, which it anchors to the observed operations.
class event_thread_backend final : public core::thread_backend {
 public:
  event_thread_backend(core::backend_traits backend, core::measurement_sink& sink,
                       support::thread_clock& clock, core::limit_tracker& limits,
                       callback_controller& callbacks)
      : thread_backend{backend},
        recorder{sink},
        sink_{sink},
        clock_{clock},
        limits_{limits},
        callbacks_{callbacks} {}

  /// The calling thread's, once it has begun a measurement.
  static inline thread_local event_thread_backend* current = nullptr;
  /// The calling thread's calls are hidden from the observer.
  static inline thread_local bool is_observation_suspended = false;

  core::begin_result begin_measurement(const core::measurement_request& request) override;
  std::optional<untimed_cause> add_stream(core::measurement_handle handle, detail::context& context,
                                          CUstream stream) override;
  core::end_result end_measurement(core::measurement_handle handle) override;
  core::end_result end_measurement_on_other_thread(core::measurement_handle handle) override;
  void on_return_to_program(detail::host_time now) noexcept override;
  [[nodiscard]] bool uses_stream(core::measurement_handle handle,
                                 CUstream stream) const noexcept override;

  void restrict_to_named_streams(core::measurement_handle handle) noexcept override;
  void abort_measurement(core::measurement_handle handle) noexcept override;
  void submit_measurement(core::measurement_handle handle,
                          const core::pending_invocation& invocation) override;
  void discard_measurement(core::measurement_handle handle) override;
  [[nodiscard]] std::optional<duration> get_stream_delay(int device) const noexcept override;
  void add_deferred_results(const core::region_record& record,
                            core::region_accumulator& copy) const override;
  void on_reset() noexcept override { recorder.reader.corrector.clear(); }
  void on_thread_exit() noexcept override;

  // For a stopwatch, whose owner reads and discards the measurement.
  event_measurement& begin_stopwatch(detail::context& context, CUstream stream);
  void end_stopwatch(event_measurement& measurement);

  // The owning thread is entering or leaving an observed call. These take the lock.

  /// Returns the state to pass to `on_operation_exit`, or null if no measurement needs that call.
  stream_state* on_operation_enter(const detail::observed_call& call,
                                   const observed_operation& operation);
  void on_operation_exit(stream_state& stream, const observed_operation& operation,
                         detail::call_source source);
  [[nodiscard]] bool has_open_measurements() const noexcept {
    return anchor_.has_open_measurements();
  }
  /// For any other kind of call.
  void on_call_enter(const detail::observed_call& call, detail::call_source source);
  /// `own_stall` is the time that gputime has added to the call, while the device was idle.
  void on_call_exit(duration own_stall);

  /// Takes the lock, from any thread.
  [[nodiscard]] locked_scope lock_from_any_thread() const {
    static thread_local support::thread_clock calling_thread_clock;
    return {sink_.lock, calling_thread_clock};
  }

  event_recorder recorder;

 private:
  event_measurement& open_measurement(detail::context& context, CUstream stream,
                                      const core::operation_history& history,
                                      detail::host_time entry_time, locked_scope& scope);
  [[nodiscard]] bool can_omit_start(const event_measurement& measurement, CUstream stream) const;
  void begin_interval(event_measurement& measurement, detail::context& context, CUstream stream,
                      detail::host_time entry_time, locked_scope& scope);
  [[nodiscard]] std::uint32_t get_callback_epoch() const noexcept;
  void end_host_gap(detail::host_time now) noexcept;
  void count_new_events(event_measurement* measurement) noexcept;
  core::end_result close_measurement(event_measurement& measurement, locked_scope& scope,
                                     bool is_owner);
  void release_callbacks(event_measurement& measurement) noexcept;

  core::measurement_sink& sink_;
  support::thread_clock& clock_;
  core::limit_tracker& limits_;
  callback_controller& callbacks_;
  operation_anchor anchor_{recorder};
  core::operation_history stopwatch_history_;
  duration last_callback_cost_{};
  unsigned counted_event_count_ = 0;
};

}  // namespace gputime::backends::cuda_event
