// Context creation and destruction, and each thread's context stack.
#include "context.hpp"

#include "api_call.hpp"
#include "capture.hpp"
#include "device.hpp"
#include "scheduler.hpp"
#include "stream.hpp"

namespace sim::detail {
namespace {

context_state& add_context(int ordinal) {
  require_device(ordinal);
  context_state& context = get_process_state().contexts.add();
  context.device = ordinal;
  return context;
}

context_state& get_primary_context(int ordinal) {
  require_device(ordinal);
  context_state*& primary =
      get_process_state().primary_contexts.at(static_cast<std::size_t>(ordinal));
  if (primary == nullptr) {
    primary = &add_context(ordinal);
    primary->is_primary = true;
  }
  return *primary;
}

context_state& activate_context(context_state& context) {
  if (!context.is_active()) {
    const int error = get_device_config(context.device).context_creation_error;
    require(error == 0, static_cast<CUresult>(error));
    if (get_machine_config().serialize_context_creation) {
      advance_clock_to(get_process_state().last_context_ready_time);
    }
    context.resources.id = ++get_process_state().last_context_id;
    context.resources.creation_time = get_process_state().last_context_ready_time =
        now() + context.get_timing().context_creation_cost;
    context.resources.legacy_stream = &add_stream(context, CU_STREAM_DEFAULT);
    advance_clock_to(context.resources.creation_time);
    notify_resource_event(resource_event::context_created, context.handle);
  }
  advance_clock_to(context.resources.creation_time);
  return context;
}

void deactivate_context(context_state& context) {
  if (!context.is_active()) return;
  wait_for_gpu(context, context.resources.completion_time);
  discard_context_captures(context);
  process_state& state = get_process_state();
  const auto is_owned = [&](const auto& object) { return object.owner == &context; };
  state.streams.erase_if(is_owned);
  state.events.erase_if(is_owned);
  state.functions.erase_if(is_owned);
  state.modules.erase_if(is_owned);
  state.graph_execs.erase_if(is_owned);
  for (auto entry = state.allocations.begin(); entry != state.allocations.end();) {
    entry = is_owned(entry->second) ? state.allocations.erase(entry) : std::next(entry);
  }
  context.resources = {};
}

context_state& retain_for_runtime(int ordinal) {
  context_state& context = get_primary_context(ordinal);
  if (!context.is_active()) {
    invoke_as_driver_call("cuDevicePrimaryCtxRetain", [&] { activate_context(context); });
  }
  advance_clock_to(context.resources.creation_time);
  if (!context.retained_by_runtime) ++context.reference_count;
  context.retained_by_runtime = true;
  return context;
}

void push_context(context_state& context) {
  thread_state& thread = get_thread_state();
  require(thread.context_depth + 1 < thread.context_stack.size(), CUDA_ERROR_OUT_OF_MEMORY);
  thread.context_stack.at(++thread.context_depth) = &context;
}

void pop_context() {
  if (get_thread_state().context_depth > 0) --get_thread_state().context_depth;
}

void set_current_context(context_state& context) {
  pop_context();
  push_context(context);
}

int get_runtime_device() {
  const context_state* context = get_thread_state().get_current_context();
  return context != nullptr ? context->device : get_thread_state().device;
}

/// Returns the context of `handle`. An inactive primary context can be made current, but a
/// destroyed non-primary context cannot.
context_state& get_bindable_context(CUcontext handle) {
  require(handle != nullptr, CUDA_ERROR_INVALID_VALUE);
  context_state& context = get_process_state().contexts.at(handle);
  if (!context.is_primary && !context.is_active()) {
    abort_on_undefined_behavior("was given a context that was destroyed");
  }
  return context;
}

}  // namespace

context_state& get_current_context() {
  context_state* context = get_thread_state().get_current_context();
  require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  require(context->is_active(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return *context;
}

context_state& get_runtime_context() {
  const context_state* context = get_thread_state().get_current_context();
  if (context == nullptr ||
      (context->is_primary && !(context->is_active() && context->retained_by_runtime))) {
    set_current_context(retain_for_runtime(get_runtime_device()));
  }
  return get_current_context();
}

context_state& require_no_fault(context_state& context) {
  if (now() >= context.resources.fault_time) context.resources.fault_detected = true;
  require(!context.resources.fault_detected, CUDA_ERROR_ILLEGAL_ADDRESS);
  return context;
}

void synchronize(context_state& context) {
  reject_if_context_is_capturing(context);
  wait_for_gpu(context, context.resources.completion_time);
  require_no_fault(context);
}

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* result, CUdevice ordinal) {
  return invoke_driver_api(__func__, [&] {
    context_state& context = activate_context(get_primary_context(ordinal));
    dereference(result) = context.handle;
    ++context.reference_count;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal) {
  return invoke_driver_api(__func__, [&] {
    context_state& context = get_primary_context(ordinal);
    require(context.reference_count > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--context.reference_count == 0) deactivate_context(context);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned* flags, int* active) {
  return invoke_driver_api(__func__, [&] {
    dereference(active) = get_primary_context(ordinal).is_active() ? 1 : 0;
    dereference(flags) = 0;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice ordinal) {
  return invoke_driver_api(__func__, [&] { deactivate_context(get_primary_context(ordinal)); });
}

CUresult cuCtxCreate_v2(CUcontext* result, unsigned /*flags*/, CUdevice ordinal) {
  return invoke_driver_api(__func__, [&] {
    context_state& context = activate_context(add_context(ordinal));
    dereference(result) = context.handle;
    push_context(context);
  });
}

#if CUDA_VERSION >= 12050
CUresult cuCtxCreate_v4(CUcontext* result, CUctxCreateParams* /*parameters*/, unsigned flags,
                        CUdevice ordinal) {
  return cuCtxCreate_v2(result, flags, ordinal);
}
#endif

CUresult cuCtxDestroy(CUcontext handle) {
  return invoke_driver_api(__func__, [&] {
    context_state& context = get_bindable_context(handle);
    require(!context.is_primary, CUDA_ERROR_INVALID_CONTEXT);
    deactivate_context(context);
    if (get_thread_state().get_current_context() == &context) pop_context();
  });
}

CUresult cuCtxGetCurrent(CUcontext* result) {
  return invoke_driver_api(__func__, [&] {
    const context_state* context = get_thread_state().get_current_context();
    dereference(result) = context != nullptr ? context->handle : nullptr;
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return invoke_driver_api(__func__, [&] {
    handle != nullptr ? set_current_context(get_bindable_context(handle)) : pop_context();
  });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  return invoke_driver_api(__func__, [&] { push_context(get_bindable_context(handle)); });
}

CUresult cuCtxPopCurrent(CUcontext* result) {
  return invoke_driver_api(__func__, [&] {
    const context_state* context = get_thread_state().get_current_context();
    require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    if (result != nullptr) *result = context->handle;
    pop_context();
  });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return invoke_driver_api(__func__, [&] {
    advance_host_time(duration{15});
    const context_state& context =
        handle != nullptr ? get_process_state().contexts.at(handle) : get_current_context();
    require(context.is_active(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    dereference(id) = context.resources.id;
  });
}

CUresult cuCtxGetDevice(CUdevice* ordinal) {
  return invoke_driver_api(__func__, [&] { dereference(ordinal) = get_current_context().device; });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return invoke_driver_api(__func__, [&] {
    get_current_context();
    dereference(flags) = CU_CTX_SCHED_AUTO;
  });
}

CUresult cuCtxSynchronize() {
  return invoke_driver_api(__func__, [] { synchronize(get_current_context()); });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return invoke_runtime_api(__func__, [&] { dereference(ordinal) = get_runtime_device(); });
}

cudaError_t cudaSetDevice(int ordinal) {
  return invoke_runtime_api(__func__, [&] {
    set_current_context(retain_for_runtime(ordinal));
    get_thread_state().device = ordinal;
  });
}

cudaError_t cudaInitDevice(int ordinal, unsigned /*device_flags*/, unsigned /*flags*/) {
  return invoke_runtime_api(__func__, [&] { retain_for_runtime(ordinal); });
}

cudaError_t cudaDeviceSynchronize() {
  return invoke_runtime_api(__func__, [] {
    context_state& context = get_runtime_context();
    invoke_as_driver_call("cuCtxSynchronize", [&] { synchronize(context); });
  });
}

cudaError_t cudaDeviceReset() {
  return invoke_runtime_api(__func__, [] {
    context_state& context = get_primary_context(get_runtime_device());
    invoke_as_driver_call("cuDevicePrimaryCtxReset", [&] { deactivate_context(context); });
    if (context.retained_by_runtime && context.reference_count > 0) --context.reference_count;
    context.retained_by_runtime = false;
    get_thread_state().last_error = CUDA_SUCCESS;
  });
}

}  // extern "C"
}  // namespace sim::detail
