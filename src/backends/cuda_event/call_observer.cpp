#include "backends/cuda_event/call_observer.hpp"

#include <utility>

#include "backends/cuda_event/event_thread_backend.hpp"
#include "backends/cuda_event/idle_detector.hpp"
#include "support/exception_logging.hpp"
#include "support/thread_clock.hpp"

namespace gputime::backends::cuda_event {
namespace {

using detail::call_kind;
using detail::call_source;

/// Trivially destructible, because thread-local destructors of the program call CUDA.
struct observed_thread {
  support::thread_clock clock;
  int wrapper_depth = 0;
  bool has_synchronized = true;  ///< Since its last operation.
  bool has_had_context = false;

  // The outermost call in progress.
  bool is_in_call = false;
  call_kind kind = call_kind::kernel;
  call_source source = call_source::linker_wrapper;
  bool is_binding_context = false;  ///< Until then, its legacy stream is unknown.
  observed_operation operation;
  stream_state* stream = nullptr;

  // Since the cost of the callbacks was last reviewed.
  detail::host_time window_start;
  duration launch_time{};
  duration graph_launch_time{};
};
thread_local observed_thread calling_thread;

// Its destructor only decrements a counter, so it stays usable afterwards.
thread_local idle_detector device_idle_detector;

}  // namespace

void call_observer::on_call_enter(const detail::observed_call& call, call_source source) noexcept {
  if (calling_thread.wrapper_depth++ > 0) return;
  support::invoke_and_log_exceptions([&] { enter_call(call, source); });
}

void call_observer::on_call_exit(bool has_succeeded) noexcept {
  if (calling_thread.wrapper_depth == 1) {
    support::invoke_and_log_exceptions([&] { exit_call(has_succeeded); });
  }
  --calling_thread.wrapper_depth;
}

void call_observer::callback_source::on_call_enter(const detail::observed_call& call,
                                                   call_source source) noexcept {
  if (calling_thread.wrapper_depth > 0) return;
  support::invoke_and_log_exceptions([&] { observer_.enter_call(call, source); });
}

// An interrupted call stays unobserved: the host gap that contains it spans two epochs.
void call_observer::callback_source::on_call_exit(bool has_succeeded) noexcept {
  if (calling_thread.wrapper_depth > 0 ||
      intercept::cupti_callback::call_observer_subscription::is_completing_interrupted_call()) {
    return;
  }
  support::invoke_and_log_exceptions([&] { observer_.exit_call(has_succeeded); });
}

void call_observer::enter_call(const detail::observed_call& call, call_source source) {
  observed_thread& thread = calling_thread;
  thread.is_in_call = false;
  if (!shared_.is_cuda_usable()) return;
  event_thread_backend* const backend = event_thread_backend::current;
  thread.kind = call.kind;
  thread.source = source;
  if (!thread.has_had_context) {
    thread.has_had_context = detail::get_current_context() != nullptr;
    thread.is_binding_context = !thread.has_had_context && call.stream == cudaStreamLegacy;
  }

  if (detail::is_gpu_operation(call.kind)) {
    const detail::host_time arrival_time = thread.clock.now();
    thread.operation = observed_operation::classify(call);
    thread.operation.entry_time = arrival_time;
    thread.stream =
        backend != nullptr ? backend->on_operation_enter(call, thread.operation) : nullptr;
    const bool is_captured =
        thread.stream == nullptr && backend != nullptr && backend->has_open_measurements();
    if (!is_captured) {
      (thread.stream != nullptr ? thread.stream->activity : stream_activity::get(call.stream))
          .add_operation(thread.operation, source, std::exchange(thread.has_synchronized, false));
    }
    device_idle_detector.on_submission(call.stream);
    thread.operation.entry_time = thread.clock.now();
  } else {
    if (backend != nullptr) backend->on_call_enter(call, source);
    if (call.kind == call_kind::stream_destruction) {
      device_idle_detector.on_stream_destroy(call.stream);
      if (source == call_source::cupti_callback) backend_.on_stream_destroy(call.stream);
    } else if (call.kind == call_kind::host_function || call.kind == call_kind::stream_wait) {
      stream_activity::get(call.stream).add_blocking_item();
      device_idle_detector.on_submission(call.stream);
    } else if (call.kind == call_kind::capture_begin) {
      device_idle_detector.on_submission(call.stream);
    }
    event_thread_backend::is_observation_suspended = call.kind == call_kind::hidden_work;
  }
  thread.is_in_call = true;
}

void call_observer::exit_call(bool has_succeeded) {
  observed_thread& thread = calling_thread;
  event_thread_backend::is_observation_suspended = false;
  if (!std::exchange(thread.is_in_call, false) || !shared_.is_cuda_usable()) return;
  event_thread_backend* const backend = event_thread_backend::current;
  const bool is_operation = detail::is_gpu_operation(thread.kind);
  const bool is_measured = is_operation && has_succeeded && thread.stream != nullptr;
  if (std::exchange(thread.is_binding_context, false) && is_operation) {
    stream_activity::get(cudaStreamLegacy).add_item();
  }
  if (is_operation) {
    thread.operation.return_time = thread.clock.now();
    if (is_measured) backend->on_operation_exit(*thread.stream, thread.operation, thread.source);
    account_operation(thread.operation);
  }

  const bool is_device_idle = thread.kind == call_kind::device_synchronization && has_succeeded;
  const bool has_waited = is_device_idle || thread.kind == call_kind::synchronization ||
                          (is_operation && thread.operation.is_blocking());
  thread.has_synchronized |= has_waited;
  if (is_measured && !has_waited) return;
  const duration own_stall = has_waited ? adjust_callbacks(is_device_idle) : duration{};
  if (backend != nullptr) backend->on_call_exit(own_stall);
}

void call_observer::account_operation(const observed_operation& operation) noexcept {
  constexpr std::chrono::milliseconds window_length{10};
  if (!callbacks.is_attached()) return;
  observed_thread& thread = calling_thread;
  if (operation.timing == call_timing::asynchronous) {
    (operation.kind == call_kind::graph ? thread.graph_launch_time : thread.launch_time) +=
        operation.return_time - operation.entry_time;
  }
  const duration elapsed = operation.return_time - thread.window_start;
  if (elapsed < window_length) return;
  thread.window_start = operation.return_time;
  callbacks.review_cost(
      {std::exchange(thread.launch_time, {}) / elapsed,
       std::exchange(thread.graph_launch_time, {}) / elapsed},
      operation.return_time, device_idle_detector.is_tracking(callbacks.get_epoch()),
      thread.source == call_source::linker_wrapper && device_idle_detector.is_sole_submitter());
}

/// The thread has just waited for the GPU. Returns the time spent attaching or detaching CUPTI.
duration call_observer::adjust_callbacks(bool is_device_idle) noexcept {
  idle_detector& detector = device_idle_detector;
  duration stall{};
  if (callbacks.has_pending_change() && calling_thread.source == call_source::linker_wrapper &&
      (is_device_idle
           ? detector.is_sole_submitter()
           : detector.is_tracking(callbacks.get_epoch()) && detector.are_streams_idle())) {
    const detail::host_time start_time = detail::get_host_time();
    callbacks.apply_pending_change();
    stall = detail::get_host_time() - start_time;
  }
  if (is_device_idle) detector.on_device_idle(callbacks.get_epoch());
  return stall;
}

void call_observer::on_calibration_end() noexcept { device_idle_detector.on_own_work_finished(); }

void call_observer::attach_callbacks() noexcept {
  if (callbacks.is_attached()) return;
  callbacks.request_attachment();
  callbacks.apply_pending_change();
  device_idle_detector.on_device_idle(callbacks.get_epoch());  // Attaching has waited for that.
}

}  // namespace gputime::backends::cuda_event
