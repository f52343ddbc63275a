// The stream functions of the driver and the runtime.
#include "stream.hpp"

#include <pthread.h>

#include "api_call.hpp"
#include "capture.hpp"
#include "context.hpp"
#include "scheduler.hpp"

namespace sim::detail {
namespace {

bool is_default_stream_handle(CUstream handle) {
  return handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

void destroy_per_thread_streams(void* thread) {
  const std::lock_guard lock{get_process_state().mutex};
  for (const auto& entry : get_process_state().contexts) {
    auto& streams = get_process_state().contexts.at(entry.first).resources.per_thread_streams;
    if (const auto node = streams.extract(static_cast<const thread_state*>(thread))) {
      get_process_state().streams.erase(node.mapped()->handle);
    }
  }
}

stream_state& get_per_thread_stream(context_state& context) {
  // A key's destructor runs after those of thread_local objects, which may still use the stream.
  static const pthread_key_t thread_exit_key = [] {
    pthread_key_t key{};
    pthread_key_create(&key, destroy_per_thread_streams);
    return key;
  }();
  stream_state*& thread_stream = context.resources.per_thread_streams[&get_thread_state()];
  if (thread_stream == nullptr) {
    thread_stream = &add_stream(context, CU_STREAM_DEFAULT);
    pthread_setspecific(thread_exit_key, &get_thread_state());
  }
  return *thread_stream;
}

stream_state& find_stream(CUstream handle) {
  if (!is_default_stream_handle(handle)) return get_process_state().streams.at(handle);
  context_state& context = get_current_context();
  return handle == CU_STREAM_PER_THREAD ? get_per_thread_stream(context)
                                        : *context.resources.legacy_stream;
}

CUstream create_stream(context_state& context, unsigned flags) {
  require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
  return add_stream(require_no_fault(context), flags).handle;
}

void destroy_stream(CUstream handle) {
  require(!is_default_stream_handle(handle), CUDA_ERROR_INVALID_HANDLE);
  stream_state& stream = get_process_state().streams.at(handle);
  context_state& context = *stream.owner;
  discard_stream_capture(stream);
  get_process_state().streams.erase(handle);
  require_no_fault(context);
}

/// Returns when all operations submitted to `stream` end.
/// @throws api_error If the query conflicts with a capture.
time_point get_completion_time(stream_state& stream) {
  reject_if_stream_is_capturing(stream);
  reject_unsafe_call_during_capture();
  advance_clock_to(stream.last_submission_time);
  return stream.is_legacy() ? get_dependency_bounds(stream).completion_time
                            : stream.tail.completion_time;
}

CUresult query_stream(stream_state& stream) {
  const time_point completion_time = get_completion_time(stream);
  advance_host_time(stream.owner->get_timing().event_query_cost);
  return is_complete(require_no_fault(*stream.owner), completion_time) ? CUDA_SUCCESS
                                                                       : CUDA_ERROR_NOT_READY;
}

stream_state& require_not_capturing(stream_state& stream) {
  reject_if_stream_is_capturing(stream);
  return stream;
}

unsigned long long get_stream_id(stream_state& stream) {
  return reinterpret_cast<std::uintptr_t>(require_not_capturing(stream).handle);
}

unsigned get_stream_flags(stream_state& stream) {
  return require_not_capturing(stream).is_blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
}

}  // namespace

stream_state& add_stream(context_state& context, unsigned flags) {
  stream_state& stream = get_process_state().streams.add();
  stream.owner = &context;
  stream.id = ++get_process_state().last_stream_id;
  stream.is_blocking = flags == CU_STREAM_DEFAULT;
  stream.rng_state = (std::uint64_t{get_machine_config().jitter_seed} << 32U) +
                     (static_cast<std::uint64_t>(context.device) << 24U) +
                     context.resources.created_stream_count++;
  return stream;
}

stream_state& get_driver_stream(CUstream handle) {
  stream_state& stream = find_stream(handle);
  require_no_fault(*stream.owner);
  return stream;
}

stream_state& get_runtime_stream(CUstream handle) {
  get_runtime_context();
  return get_driver_stream(handle);
}

void synchronize(stream_state& stream) {
  wait_for_gpu(*stream.owner, get_completion_time(stream));
  require_no_fault(*stream.owner);
}

extern "C" {

CUresult cuStreamCreate(CUstream* result, unsigned flags) {
  return invoke_driver_api(
      __func__, [&] { dereference(result) = create_stream(get_current_context(), flags); });
}

CUresult cuStreamDestroy(CUstream handle) {
  return invoke_driver_api(SIM_DRIVER_CALL(cuStreamDestroy_v2, handle),
                           [&] { destroy_stream(handle); });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return invoke_driver_stream_api(SIM_DRIVER_CALL(cuStreamSynchronize, handle), handle,
                                  [](stream_state& stream) { synchronize(stream); });
}

CUresult cuStreamQuery(CUstream handle) {
  return invoke_driver_api(__func__, [&] { return query_stream(get_driver_stream(handle)); });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* result) {
  return invoke_driver_api(__func__,
                           [&] { dereference(result) = find_stream(handle).owner->handle; });
}

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) {
  return invoke_driver_api(__func__,
                           [&] { dereference(flags) = get_stream_flags(find_stream(handle)); });
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return invoke_driver_api(__func__,
                           [&] { dereference(id) = get_stream_id(get_driver_stream(handle)); });
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice* ordinal) {
  return invoke_driver_api(__func__, [&] {
    dereference(ordinal) = require_not_capturing(get_driver_stream(handle)).owner->device;
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* result) {
  return invoke_runtime_api(__func__,
                            [&] { dereference(result) = create_stream(get_runtime_context(), 0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* result, unsigned flags) {
  return invoke_runtime_api(
      __func__, [&] { dereference(result) = create_stream(get_runtime_context(), flags); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* result, unsigned flags, int /*priority*/) {
  return invoke_runtime_api(
      __func__, [&] { dereference(result) = create_stream(get_runtime_context(), flags); });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return invoke_runtime_api(__func__, SIM_DRIVER_CALL(cuStreamDestroy_v2, handle),
                            [&] { destroy_stream(handle); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return invoke_runtime_stream_api(__func__, SIM_DRIVER_CALL(cuStreamSynchronize, handle), handle,
                                   [](stream_state& stream) { synchronize(stream); });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return invoke_runtime_api(__func__, [&] { return query_stream(get_runtime_stream(handle)); });
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long* id) {
  return invoke_runtime_api(__func__,
                            [&] { dereference(id) = get_stream_id(get_runtime_stream(handle)); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t handle, int* ordinal) {
  return invoke_runtime_api(__func__, [&] {
    dereference(ordinal) = require_not_capturing(get_runtime_stream(handle)).owner->device;
  });
}

}  // extern "C"
}  // namespace sim::detail
