#pragma once

#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/export.hpp>
#include <gputime/error.hpp>

#include <cuda.h>
#include <dlfcn.h>

#include <optional>
#include <string>

namespace gputime::detail {

/// Returns the `dlopen` handle of the driver, or null if none is installed. The result is cached,
/// because a failing `dlopen` searches the whole library path.
GPUTIME_LOCAL inline void* get_driver_library() noexcept {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return library;
}

/// Converts to a pointer to the driver function `name`, or else `fallback_name`. If the function or
/// the driver is missing, it converts to a stub that returns `CUDA_ERROR_NOT_INITIALIZED`, so a
/// machine without CUDA needs no special case.
class driver_symbol {
 public:
  explicit driver_symbol(const char* name, const char* fallback_name = nullptr) noexcept {
    void* const library = get_driver_library();
    if (library != nullptr) address_ = dlsym(library, name);
    if (library != nullptr && address_ == nullptr && fallback_name != nullptr) {
      address_ = dlsym(library, fallback_name);
    }
    dlerror();  // Clears a lookup failure, which the program's own dlerror() would report.
  }

  template <class... Args>
  using function_pointer = CUresult (*)(Args...);

  template <class... Args>
  operator function_pointer<Args...>() const noexcept {  // NOLINT(google-explicit-constructor)
    if (address_ == nullptr) return [](Args...) { return CUDA_ERROR_NOT_INITIALIZED; };
    return reinterpret_cast<function_pointer<Args...>>(address_);
  }

 private:
  void* address_ = nullptr;
};

/// The driver API functions that gputime calls. Unlike runtime calls, they cannot modify the
/// runtime's last error or implicitly create a context.
struct driver_table {
  using symbol = driver_symbol;

  decltype(&cuInit) init = symbol{"cuInit"};
  decltype(&cuDriverGetVersion) get_version = symbol{"cuDriverGetVersion"};
  decltype(&cuGetErrorName) get_error_name = symbol{"cuGetErrorName"};
  decltype(&cuGetErrorString) get_error_string = symbol{"cuGetErrorString"};

  decltype(&cuDeviceGetCount) get_device_count = symbol{"cuDeviceGetCount"};
  decltype(&cuDeviceGetName) get_device_name = symbol{"cuDeviceGetName"};
  decltype(&cuDeviceGetUuid) get_device_uuid = symbol{"cuDeviceGetUuid_v2"};
  decltype(&cuDeviceGetPCIBusId) get_device_pci_bus_id = symbol{"cuDeviceGetPCIBusId"};
  decltype(&cuDeviceGetAttribute) get_device_attribute = symbol{"cuDeviceGetAttribute"};
  decltype(&cuDeviceTotalMem) get_device_total_memory = symbol{"cuDeviceTotalMem_v2"};

  decltype(&cuDevicePrimaryCtxGetState) get_primary_context_state =
      symbol{"cuDevicePrimaryCtxGetState"};
  decltype(&cuDevicePrimaryCtxRetain) retain_primary_context = symbol{"cuDevicePrimaryCtxRetain"};
  decltype(&cuDevicePrimaryCtxRelease) release_primary_context =
      symbol{"cuDevicePrimaryCtxRelease_v2"};
  decltype(&cuCtxGetCurrent) get_current_context = symbol{"cuCtxGetCurrent"};
  decltype(&cuCtxPushCurrent) push_context = symbol{"cuCtxPushCurrent_v2"};
  decltype(&cuCtxPopCurrent) pop_context = symbol{"cuCtxPopCurrent_v2"};
  decltype(&cuCtxGetId) get_context_id = symbol{"cuCtxGetId"};
  decltype(&cuCtxGetDevice) get_context_device = symbol{"cuCtxGetDevice"};
  decltype(&cuCtxSynchronize) synchronize_context = symbol{"cuCtxSynchronize"};

  decltype(&cuMemAlloc) allocate_memory = symbol{"cuMemAlloc_v2"};
  decltype(&cuMemFree) free_memory = symbol{"cuMemFree_v2"};
  decltype(&cuMemsetD8Async) memset_async = symbol{"cuMemsetD8Async"};

  decltype(&cuStreamCreate) create_stream = symbol{"cuStreamCreate"};
  decltype(&cuStreamDestroy) destroy_stream = symbol{"cuStreamDestroy_v2"};
  decltype(&cuStreamSynchronize) synchronize_stream = symbol{"cuStreamSynchronize"};
  decltype(&cuStreamGetCtx) get_stream_context = symbol{"cuStreamGetCtx"};
  decltype(&cuStreamIsCapturing) get_capture_status = symbol{"cuStreamIsCapturing"};
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode =
      symbol{"cuThreadExchangeStreamCaptureMode"};

  decltype(&cuEventCreate) create_event = symbol{"cuEventCreate"};
  decltype(&cuEventRecord) record_event = symbol{"cuEventRecord"};
  decltype(&cuEventQuery) query_event = symbol{"cuEventQuery"};
  decltype(&cuEventSynchronize) synchronize_event = symbol{"cuEventSynchronize"};
  decltype(&cuEventElapsedTime) get_elapsed_time =
      symbol{"cuEventElapsedTime_v2", "cuEventElapsedTime"};

  decltype(&cuModuleLoadData) load_module = symbol{"cuModuleLoadData"};
  decltype(&cuModuleGetFunction) get_module_function = symbol{"cuModuleGetFunction"};
  decltype(&cuModuleGetFunctionCount) get_function_count = symbol{"cuModuleGetFunctionCount"};
  decltype(&cuModuleEnumerateFunctions) enumerate_functions = symbol{"cuModuleEnumerateFunctions"};
  decltype(&cuFuncGetModule) get_function_module = symbol{"cuFuncGetModule"};
  decltype(&cuFuncLoad) load_function = symbol{"cuFuncLoad"};
  decltype(&cuLaunchKernel) launch_kernel = symbol{"cuLaunchKernel"};
};

GPUTIME_LOCAL inline const driver_table& get_driver() noexcept {
  static const driver_table table;
  return table;
}

inline std::string get_driver_error_name(CUresult status) {
  const char* name = nullptr;
  if (get_driver().get_error_name(status, &name) == CUDA_SUCCESS) return name;
  return "CUDA driver error " + std::to_string(status);
}

/// Calls `raise_failure` unless `status` is success. For gputime's own driver calls, whose
/// failures never reach the program's error handler.
GPUTIME_MAY_THROW inline void require_success(CUresult status) {
  if (status != CUDA_SUCCESS) raise_failure(error{get_driver_error_name(status)});
}

/// Formats a `version` of 13000 as "13.0".
inline std::string format_cuda_version(int version) {
  return std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
}

/// Returns the newest CUDA version that the driver supports, or nullopt if there is no driver.
inline std::optional<std::string> get_driver_version() {
  int version = 0;
  if (get_driver().get_version(&version) != CUDA_SUCCESS || version == 0) return std::nullopt;
  return format_cuda_version(version);
}

/// Returns null if the calling thread has no current context.
inline CUcontext get_current_context() noexcept {
  CUcontext handle = nullptr;
  return get_driver().get_current_context(&handle) == CUDA_SUCCESS ? handle : nullptr;
}

/// Returns nullopt if the calling thread has no current context; the runtime would then use
/// device 0.
inline std::optional<int> get_current_device() noexcept {
  CUdevice device = 0;
  if (get_current_context() == nullptr ||
      get_driver().get_context_device(&device) != CUDA_SUCCESS) {
    return {};
  }
  return device;
}

}  // namespace gputime::detail
