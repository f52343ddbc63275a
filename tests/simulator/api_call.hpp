// The prologue and epilogue that all driver and runtime entry points share.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <mutex>
#include <string_view>
#include <type_traits>

#include "api_error.hpp"
#include "observer.hpp"
#include "state.hpp"

namespace sim::detail {

/// Returns the counters of `function_name`, ignoring a suffix such as `_v2`.
api_function_state& get_api_function_state(std::string_view function_name);

/// Counts a call to `api_function`. Aborts in a forked child.
/// @throws api_error If the driver has shut down, or if a test has injected a failure.
void check_call_preconditions(api_function_state& api_function);

void initialize_driver();
void require_initialized_driver();
void initialize_runtime();

/// Runs an API function under the process mutex, and reports it to the observer.
/// @param call The entry point and its arguments.
/// @param initialize Called before `body`, unless it is null.
/// @param body The implementation. It returns void or a CUresult, or throws `api_error`.
/// @return The status of the call.
template <class Body>
CUresult invoke_api(const traced_call& call, void (*initialize)(), Body body) {
  const std::lock_guard lock{get_process_state().mutex};
  // One instance per entry point, because each has a distinct Body type.
  static api_function_state& api_function = get_api_function_state(call.function_name);
  get_thread_state().function_name = call.function_name;
  const bool is_observed = notify_api_enter(call);
  CUresult status = CUDA_SUCCESS;
  try {
    check_call_preconditions(api_function);
    if (initialize != nullptr) initialize();
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      status = body();
    }
  } catch (const api_error& error) {
    status = error.status;
  }
  if (is_observed) notify_api_exit(call, status);
  return status;
}

/// Runs a driver function, which requires an initialized driver.
template <class Body>
CUresult invoke_driver_api(const traced_call& call, Body body) {
  return invoke_api(call, require_initialized_driver, body);
}

/// Runs a runtime function: initializes the driver on demand, and stores a failure as the thread's
/// last error.
template <class Body>
cudaError_t invoke_runtime_api(const char* function_name, Body body) {
  const CUresult status = invoke_api(function_name, initialize_runtime, body);
  if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY) {
    get_thread_state().last_error = status;
  }
  return static_cast<cudaError_t>(status);
}

/// Runs a runtime function that makes the driver call `call`, which `body` implements.
template <class Body>
cudaError_t invoke_runtime_api(const char* function_name, const traced_call& call, Body body) {
  return invoke_runtime_api(function_name, [&] { invoke_as_driver_call(call, body); });
}

/// Dereferences a pointer argument of an API function.
/// @throws api_error CUDA_ERROR_INVALID_VALUE if `pointer` is null.
template <class T>
T& dereference(T* pointer) {
  require(pointer != nullptr, CUDA_ERROR_INVALID_VALUE);
  return *pointer;
}

}  // namespace sim::detail
