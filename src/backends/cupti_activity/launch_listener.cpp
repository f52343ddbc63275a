#include "backends/cupti_activity/launch_listener.hpp"

#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>

#include <functional>
#include <mutex>

#include "backends/cupti_activity/cupti_thread_backend.hpp"
#include "core/internal_activity_scope.hpp"
#include "core/operation_attribution.hpp"
#include "core/thread_recorder.hpp"
#include "core/worker_attribution.hpp"

namespace gputime::backends::cupti_activity {
namespace {

struct launch_state {
  bool is_logged = false;
  bool is_shared = false;                   ///< It may concern invocations of other threads.
  std::uint64_t released_buffer_count = 0;  ///< When it began.
};
thread_local launch_state launch_in_progress;

/// The calling thread's innermost invocation that accepts operations, or null.
detail::frame* find_current_target() noexcept {
  core::thread_recorder* const recorder = core::thread_recorder::current;
  return recorder != nullptr ? core::find_attribution_target(recorder->stack) : nullptr;
}

cupti_thread_backend& get_current_thread_backend(core::timing_backend& backend) {
  return static_cast<cupti_thread_backend&>(core::thread_recorder::current->backends.get(backend));
}

}  // namespace

void launch_listener::on_launch_enter(std::uint32_t correlation_id) {
  const bool is_internal = core::internal_activity_scope::is_active;
  if (is_internal) processor_.add_internal_launch(correlation_id);
  sequence_.add_launch(correlation_id);
  const bool is_in_region = find_current_target() != nullptr;
  const bool is_shared = !is_internal && core::prepare_to_share_operation(shared_);
  launch_in_progress = {is_in_region || is_shared, is_shared, buffers_.get_released_count()};
  if (launch_in_progress.is_logged)
    get_current_thread_backend(backend_).begin_launch(correlation_id);
  if (!is_in_region) last_unattributed_id_.store(correlation_id, std::memory_order_relaxed);
}

void launch_listener::on_launch_exit(const intercept::cupti_callback::observed_launch& launch,
                                     int device) {
  if (launch.is_conditional_graph) sequence_.count_conditional_launch();
  const std::uint64_t acquired_buffer_count = buffers_.get_acquired_count();
  // CUPTI reserves a kernel's record during the launch, yet it has held none of gputime's buffers.
  if (acquired_buffer_count == launch_in_progress.released_buffer_count && launch.is_kernel &&
      launch.has_succeeded && launch.stream != nullptr && !detail::is_capturing(launch.stream)) {
    failure_.set_reason(tracing_failure::other_client);
  }
  if (launch_in_progress.is_logged) log_launch({launch, acquired_buffer_count}, device);
}

void launch_listener::log_launch(launch_entry launch, int device) {
  const bool runs_kernels = launch.is_kernel || launch.is_graph;
  const auto log_in_other_thread = [&launch](core::thread_backend& other,
                                             core::measurement_handle innermost,
                                             core::operation_relation relation) {
    launch_entry copy = launch;
    copy.innermost = innermost;
    copy.relation = relation;
    static_cast<cupti_thread_backend&>(other).add_launch(copy);
  };
  const std::size_t other_log_count =
      launch_in_progress.is_shared
          ? core::share_operation(shared_, {launch.stream, device, runs_kernels},
                                  backend_.traits.kind, std::cref(log_in_other_thread))
          : 0;
  launch.log_count = 1 + other_log_count;

  core::thread_activity& activity = core::thread_recorder::current->activity;
  ++activity.launch_count;
  if (runs_kernels) activity.last_kernel_stream.store(launch.stream, std::memory_order_relaxed);
  detail::frame* const target = find_current_target();
  cupti_thread_backend& thread = get_current_thread_backend(backend_);
  const std::lock_guard guard{thread.sink.lock};
  core::attribute_operation(target, thread, device);
  thread.add_launch(launch);
}

void launch_listener::on_launch_error(int status, int device) {
  core::thread_recorder* const recorder = core::thread_recorder::current;
  if (recorder != nullptr && core::attribute_launch_error(recorder->stack, status)) return;
  processor_.count_unattributed_failure(
      device, detail::get_driver_error_name(static_cast<CUresult>(status)));
}

void launch_listener::on_code_loaded(duration elapsed) {
  detail::frame* const target = find_current_target();
  if (target == nullptr) return;
  const std::lock_guard guard{target->owner.sink.lock};
  target->attribution.loading_time += elapsed;
}

}  // namespace gputime::backends::cupti_activity
