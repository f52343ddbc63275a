// The subscriber and its callbacks, and CUPTI's version and name queries.
#include <cupti.h>

#include <simulator/api_error.hpp>
#include <simulator/state.hpp>
#include <simulator/stream.hpp>

#include <array>
#include <atomic>
#include <map>
#include <string_view>
#include <utility>

#include "activity.hpp"

namespace sim::detail {
namespace {

struct callback_id {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId number;
};

#define SIM_DRIVER(name)                                                  \
  {                                                                       \
    #name, { CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name } \
  }
#define SIM_RUNTIME(name, version)                                                      \
  {                                                                                     \
    #name, { CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_##version } \
  }

/// Returns the API functions for which callbacks are delivered.
const std::map<std::string_view, callback_id>& get_traced_functions() {
  static const auto* const functions = new std::map<std::string_view, callback_id>{
      SIM_DRIVER(cuLaunchKernel),
      SIM_DRIVER(cuGraphLaunch),
      SIM_DRIVER(cuMemcpy),
      SIM_DRIVER(cuMemcpyAsync),
      SIM_DRIVER(cuMemcpyDtoH_v2),
      SIM_DRIVER(cuMemcpyDtoHAsync_v2),
      SIM_DRIVER(cuMemsetD8_v2),
      SIM_DRIVER(cuMemsetD8Async),
      SIM_DRIVER(cuMemsetD32Async),
      SIM_DRIVER(cuLaunchKernelEx),
      SIM_DRIVER(cuLaunchHostFunc),
      SIM_DRIVER(cuStreamAddCallback),
      SIM_DRIVER(cuMemcpy_ptds),
      SIM_DRIVER(cuMemcpyHtoD_v2),
      SIM_DRIVER(cuMemcpyHtoDAsync_v2),
      SIM_DRIVER(cuMemcpyDtoD_v2),
      SIM_DRIVER(cuMemcpyDtoDAsync_v2),
      SIM_DRIVER(cuMemsetD8_v2_ptds),
      SIM_DRIVER(cuMemPrefetchAsync_v2),
      SIM_DRIVER(cuMemAllocAsync),
      SIM_DRIVER(cuMemFreeAsync),
      SIM_DRIVER(cuMemFree_v2),
      SIM_DRIVER(cuMemFreeHost),
      SIM_DRIVER(cuStreamWaitEvent),
      SIM_DRIVER(cuStreamSynchronize),
      SIM_DRIVER(cuEventSynchronize),
      SIM_DRIVER(cuCtxSynchronize),
      SIM_DRIVER(cuStreamBeginCapture_v2),
      SIM_DRIVER(cuStreamDestroy_v2),
      SIM_DRIVER(cuDevicePrimaryCtxRetain),
      SIM_DRIVER(cuDevicePrimaryCtxReset),
      SIM_DRIVER(cuDevicePrimaryCtxReset_v2),
      SIM_DRIVER(cuCtxCreate_v2),
      SIM_DRIVER(cuCtxDestroy_v2),
      SIM_DRIVER(cuModuleLoadData),
      SIM_DRIVER(cuModuleGetFunction),
      SIM_DRIVER(cuFuncLoad),
      SIM_RUNTIME(cudaLaunchKernel, v7000),
      SIM_RUNTIME(cudaLaunchKernelExC, v11060),
      SIM_RUNTIME(cudaGraphLaunch, v10000),
      SIM_RUNTIME(cudaMemcpy, v3020),
      SIM_RUNTIME(cudaMemcpyAsync, v3020),
      SIM_RUNTIME(cudaMemset, v3020),
      SIM_RUNTIME(cudaMemsetAsync, v3020),
  };
  return *functions;
}

thread_local bool is_in_callback = false;
/// On an H100 with CUPTI 13.0, a callback that disabled itself was its thread's last.
thread_local bool has_disabled_own_callback = false;

class subscription {
 public:
  bool subscribe(CUpti_CallbackFunc callback, void* user_data) {
    if (get_cupti_config().has_other_subscriber || get_cupti_status().has_subscriber.exchange(true))
      return false;
    user_data_ = user_data;
    callback_ = callback;
    ++get_cupti_status().subscription_count;
    return true;
  }

  void unsubscribe() {
    callback_ = nullptr;
    for (auto& domain : enabled_) {
      for (std::atomic<bool>& flag : domain) flag = false;
    }
    get_cupti_status().has_subscriber = false;
  }

  std::atomic<bool>& get_enabled_flag(callback_id id) {
    return enabled_.at(id.domain).at(id.number);
  }

  void invoke_callback(callback_id id, const void* callback_data) {
    const CUpti_CallbackFunc callback = callback_;
    if (callback != nullptr && get_enabled_flag(id) && !has_disabled_own_callback) {
      ++get_cupti_status().callback_count;
      advance_host_time(get_cupti_config().callback_cost);
      const bool was_in_callback = std::exchange(is_in_callback, true);
      callback(user_data_, id.domain, id.number, callback_data);
      is_in_callback = was_in_callback;
    }
  }

 private:
  std::atomic<CUpti_CallbackFunc> callback_{nullptr};
  std::atomic<void*> user_data_{nullptr};
  std::array<std::array<std::atomic<bool>, CUPTI_DRIVER_TRACE_CBID_SIZE>, CUPTI_CB_DOMAIN_SIZE>
      enabled_{};
};

subscription subscriber;

/// The state of a runtime call and the driver call nested in it. Trivially destructible, like
/// `thread_state`.
struct api_call_state {
  std::size_t depth = 0;
  std::uint32_t correlation_id = 0;
  std::array<std::uint64_t, 2> correlation_data{};
  std::vector<traced_operation>* operations = nullptr;
};

thread_local api_call_state current_call;

void invoke_api_callback(const traced_call& call, CUpti_ApiCallbackSite site, CUresult* status) {
  const auto found = get_traced_functions().find(call.function_name);
  if (found == get_traced_functions().end()) return;
  CUpti_CallbackData callback_data{};
  callback_data.callbackSite = site;
  callback_data.functionName = call.function_name;
  callback_data.functionParams = call.parameters;
  callback_data.functionReturnValue = status;
  callback_data.correlationId = current_call.correlation_id;
  callback_data.correlationData = &current_call.correlation_data.at(current_call.depth);
  callback_data.symbolName = std::exchange(get_thread_state().launching_kernel_name, nullptr);
  if (const context_state* context = get_thread_state().get_current_context()) {
    const std::lock_guard lock{get_process_state().mutex};
    callback_data.context = context->handle;
    callback_data.contextUid = static_cast<std::uint32_t>(context->resources.id);
  }
  subscriber.invoke_callback(found->second, &callback_data);
}

class cupti_observer final : public observer {
  void on_api_enter(const traced_call& call) override {
    static std::atomic<std::uint32_t> last_correlation_id{0};
    if (current_call.depth == 0) current_call.correlation_id = ++last_correlation_id;
    invoke_api_callback(call, CUPTI_API_ENTER, nullptr);
    ++current_call.depth;
  }

  void on_api_exit(const traced_call& call, CUresult status) override {
    --current_call.depth;
    update_gpu_progress();
    if (current_call.operations != nullptr) store_records(*current_call.operations);
    delete std::exchange(current_call.operations, nullptr);
    invoke_api_callback(call, CUPTI_API_EXIT, &status);
  }

  void on_resource_event(resource_event event, CUcontext context) override {
    constexpr std::array callback_ids{CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                                      CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                      CUPTI_CBID_RESOURCE_MODULE_LOADED};
    CUpti_ResourceData callback_data{};
    callback_data.context = context;
    subscriber.invoke_callback(
        {CUPTI_CB_DOMAIN_RESOURCE, callback_ids.at(static_cast<std::size_t>(event))},
        &callback_data);
  }

  void on_fatal_error() override {
    CUpti_StateData callback_data{};
    callback_data.notification.result = CUPTI_ERROR_UNKNOWN;
    callback_data.notification.message = "a simulated fatal error";
    subscriber.invoke_callback({CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR},
                               &callback_data);
    cuptiFinalize();
  }

  void on_work_scheduled(const work_description& work, const stream_state& stream,
                         interval execution) override {
    if (current_call.depth == 0) return;  // The call began before the observer was installed.
    if (current_call.operations == nullptr) {
      current_call.operations = new std::vector<traced_operation>;
    }
    const context_state& context = *stream.owner;
    current_call.operations->push_back(
        {work, execution, execution.end + context.get_timing().completion_latency, context.device,
         context.resources.id, stream.id, current_call.correlation_id});
  }
};

}  // namespace

void install_observer() {
  static cupti_observer instance;
  set_observer(instance);
}

extern "C" {

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version =
      get_cupti_config().api_version != 0 ? get_cupti_config().api_version : CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** name) {
  *name = "CUPTI_ERROR_UNKNOWN";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext handle, std::uint32_t* device) {
  if (handle == nullptr) return CUPTI_ERROR_INVALID_CONTEXT;
  const std::lock_guard lock{get_process_state().mutex};
  *device = static_cast<std::uint32_t>(get_process_state().contexts.at(handle).device);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream handle, std::uint8_t is_per_thread,
                               std::uint32_t* id) try {
  const std::lock_guard lock{get_process_state().mutex};
  *id =
      get_driver_stream(handle == nullptr && is_per_thread != 0 ? CU_STREAM_PER_THREAD : handle).id;
  return CUPTI_SUCCESS;
} catch (const api_error&) {
  return CUPTI_ERROR_INVALID_STREAM;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                           void* user_data) {
  if (get_machine_config().driver_version / 1'000 < CUDA_VERSION / 1'000) {
    return CUPTI_ERROR_NOT_INITIALIZED;
  }
  if (!subscriber.subscribe(callback, user_data)) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&subscriber);
  install_observer();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  if (!get_cupti_status().has_subscriber) return CUPTI_ERROR_INVALID_PARAMETER;
  subscriber.unsubscribe();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  subscriber.unsubscribe();
  disable_all_activities();
  ++get_cupti_status().finalization_count;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t number,
                                 const char** name) {
  for (const auto& [function_name, id] : get_traced_functions()) {
    if (id.domain != domain || id.number != number) continue;
    *name = function_name.data();
    return CUPTI_SUCCESS;
  }
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId number) {
  ++get_cupti_status().enable_call_count;
  if (!get_cupti_status().has_subscriber) return CUPTI_ERROR_INVALID_PARAMETER;
  has_disabled_own_callback |= is_in_callback && enable == 0;
  subscriber.get_enabled_flag({domain, number}) = enable != 0;
  return CUPTI_SUCCESS;
}

}  // extern "C"
}  // namespace sim::detail
