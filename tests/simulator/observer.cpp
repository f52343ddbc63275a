#include "observer.hpp"

#include <atomic>

#include "state.hpp"

namespace sim::detail {
namespace {

std::atomic<observer*> installed_observer{nullptr};
thread_local bool is_in_observer = false;

/// Calls `notification` with the process mutex released, and returns whether it was called. The
/// observer may call CUDA; it is not notified of those nested calls.
template <class Notification>
bool notify_observer(Notification notification) {
  observer* const target = installed_observer;
  if (target == nullptr || is_in_observer) return false;
  const char* const function_name = get_thread_state().function_name;
  is_in_observer = true;
  get_process_state().mutex.unlock();
  notification(*target);
  get_process_state().mutex.lock();
  is_in_observer = false;
  get_thread_state().function_name = function_name;
  return true;
}

}  // namespace

void set_observer(observer& new_observer) { installed_observer = &new_observer; }

bool notify_api_enter(const traced_call& call) {
  return notify_observer([&](observer& target) { target.on_api_enter(call); });
}

void notify_api_exit(const traced_call& call, CUresult status) {
  notify_observer([&](observer& target) { target.on_api_exit(call, status); });
}

void notify_resource_event(resource_event event, CUcontext context) {
  notify_observer([&](observer& target) { target.on_resource_event(event, context); });
}

void notify_fatal_error() {
  if (observer* const target = installed_observer) target->on_fatal_error();
}

void notify_work_scheduled(const work_description& work, const stream_state& stream,
                           interval execution) {
  if (observer* const target = installed_observer) {
    target->on_work_scheduled(work, stream, execution);
  }
}

}  // namespace sim::detail
