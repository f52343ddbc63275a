// The names and descriptions of status codes, and the runtime's last error.
#include <array>
#include <utility>

#include "api_call.hpp"

namespace sim::detail {
namespace {

struct status_text {
  int status;
  const char* runtime_name;
  const char* driver_name;  ///< Null if only the runtime has this status.
  const char* description;
};

#define SIM_STATUS(runtime, driver, description) \
  status_text { runtime, #runtime, #driver, description }

constexpr std::array status_texts{
    SIM_STATUS(cudaSuccess, CUDA_SUCCESS, "no error"),
    SIM_STATUS(cudaErrorInvalidValue, CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    SIM_STATUS(cudaErrorMemoryAllocation, CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    SIM_STATUS(cudaErrorInitializationError, CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    SIM_STATUS(cudaErrorCudartUnloading, CUDA_ERROR_DEINITIALIZED, "driver shutting down"),
    status_text{cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration", nullptr,
                "invalid configuration argument"},
    SIM_STATUS(cudaErrorStubLibrary, CUDA_ERROR_STUB_LIBRARY, "CUDA driver is a stub library"),
    status_text{cudaErrorInsufficientDriver, "cudaErrorInsufficientDriver", nullptr,
                "CUDA driver version is insufficient for CUDA runtime version"},
    SIM_STATUS(cudaErrorDevicesUnavailable, CUDA_ERROR_DEVICE_UNAVAILABLE,
               "CUDA-capable device(s) is/are busy or unavailable"),
    status_text{cudaErrorInvalidDeviceFunction, "cudaErrorInvalidDeviceFunction", nullptr,
                "invalid device function"},
    SIM_STATUS(cudaErrorNoDevice, CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    SIM_STATUS(cudaErrorInvalidDevice, CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    SIM_STATUS(cudaErrorDeviceUninitialized, CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    SIM_STATUS(cudaErrorNoKernelImageForDevice, CUDA_ERROR_NO_BINARY_FOR_GPU,
               "no kernel image is available for execution on the device"),
    SIM_STATUS(cudaErrorInvalidPtx, CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
    SIM_STATUS(cudaErrorJitCompilerNotFound, CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
               "PTX JIT compiler library not found"),
    SIM_STATUS(cudaErrorUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
               "unsupported PTX version"),
    SIM_STATUS(cudaErrorInvalidResourceHandle, CUDA_ERROR_INVALID_HANDLE,
               "invalid resource handle"),
    SIM_STATUS(cudaErrorIllegalState, CUDA_ERROR_ILLEGAL_STATE, "illegal state"),
    SIM_STATUS(cudaErrorSymbolNotFound, CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    SIM_STATUS(cudaErrorNotReady, CUDA_ERROR_NOT_READY, "device not ready"),
    SIM_STATUS(cudaErrorIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS,
               "an illegal memory access was encountered"),
    SIM_STATUS(cudaErrorLaunchOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
               "too many resources requested for launch"),
    SIM_STATUS(cudaErrorContextIsDestroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED,
               "context is destroyed"),
    SIM_STATUS(cudaErrorHostMemoryAlreadyRegistered, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
               "already mapped"),
    SIM_STATUS(cudaErrorHostMemoryNotRegistered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
               "not registered"),
    SIM_STATUS(cudaErrorLaunchFailure, CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    SIM_STATUS(cudaErrorNotPermitted, CUDA_ERROR_NOT_PERMITTED, "operation not permitted"),
    SIM_STATUS(cudaErrorNotSupported, CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
    SIM_STATUS(cudaErrorSystemDriverMismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "driver mismatch"),
    SIM_STATUS(cudaErrorStreamCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
               "operation not permitted when stream is capturing"),
    SIM_STATUS(cudaErrorStreamCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
               "operation failed due to a previous error during capture"),
    SIM_STATUS(cudaErrorStreamCaptureMerge, CUDA_ERROR_STREAM_CAPTURE_MERGE,
               "captures would merge"),
    SIM_STATUS(cudaErrorStreamCaptureUnmatched, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
               "capture began elsewhere"),
    SIM_STATUS(cudaErrorStreamCaptureUnjoined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "unjoined work"),
    SIM_STATUS(cudaErrorStreamCaptureIsolation, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
               "uncaptured dependency"),
    SIM_STATUS(cudaErrorStreamCaptureImplicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
               "the legacy stream would depend on a capturing stream"),
    SIM_STATUS(cudaErrorCapturedEvent, CUDA_ERROR_CAPTURED_EVENT,
               "the event was recorded in a capture"),
    SIM_STATUS(cudaErrorStreamCaptureWrongThread, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
               "wrong thread"),
    SIM_STATUS(cudaErrorGraphExecUpdateFailure, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
               "update failed"),
    SIM_STATUS(cudaErrorUnknown, CUDA_ERROR_UNKNOWN, "unknown error"),
};

status_text find_status_text(int status) {
  for (const status_text& text : status_texts) {
    if (text.status == status) return text;
  }
  return {status, "unrecognized error code", nullptr, "unrecognized error code"};
}

CUresult get_driver_status_text(CUresult status, const char* status_text::* field,
                                const char** result) {
  if (result == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const status_text text = find_status_text(status);
  *result = text.driver_name != nullptr ? text.*field : nullptr;
  return *result != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult& access_last_error() {
  advance_host_time(duration{25});
  return get_thread_state().last_error;
}

}  // namespace

extern "C" {

CUresult cuGetErrorName(CUresult status, const char** name) {
  return get_driver_status_text(status, &status_text::driver_name, name);
}

CUresult cuGetErrorString(CUresult status, const char** description) {
  return get_driver_status_text(status, &status_text::description, description);
}

const char* cudaGetErrorName(cudaError_t status) { return find_status_text(status).runtime_name; }

const char* cudaGetErrorString(cudaError_t status) { return find_status_text(status).description; }

cudaError_t cudaPeekAtLastError() {
  return static_cast<cudaError_t>(
      invoke_api(__func__, initialize_runtime, [] { return access_last_error(); }));
}

cudaError_t cudaGetLastError() {
  return static_cast<cudaError_t>(invoke_api(__func__, initialize_runtime, [] {
    return std::exchange(access_last_error(), CUDA_SUCCESS);
  }));
}

}  // extern "C"
}  // namespace sim::detail
