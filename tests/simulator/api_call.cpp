// The driver's life cycle: initialization, fork and exit.
#include "api_call.hpp"

#include <pthread.h>

#include <cstdlib>
#include <new>
#include <string>

#include "injection.hpp"

namespace sim::detail {
namespace {

void shut_down_driver() {
  const std::lock_guard lock{get_process_state().mutex};
  if (get_process_state().phase == driver_phase::running) {
    get_process_state().phase = driver_phase::shut_down;
  }
}

// Locking the mutex before the fork would invert the lock order of other fork handlers, so the
// child reconstructs it. The remaining state may be inconsistent, but the child never reads it.
void handle_fork_in_child() {
  new (&get_process_state().mutex) std::mutex;
  get_process_state().phase = driver_phase::forked;
}

}  // namespace

process_state& get_process_state() {
  static auto* const state = new process_state;  // Never destroyed: exit handlers call CUDA.
  return *state;
}

thread_state& get_thread_state() {
  thread_local thread_state state;
  return state;
}

const char* get_current_function_name() { return get_thread_state().function_name; }

api_function_state& get_api_function_state(std::string_view function_name) {
  return get_process_state()
      .api_functions[std::string{function_name.substr(0, function_name.find('_'))}];
}

void check_call_preconditions(api_function_state& api_function) {
  const driver_phase phase = get_process_state().phase;
  if (phase == driver_phase::forked) {
    abort_on_undefined_behavior("was called in a child forked after CUDA started");
  }
  ++api_function.call_count;
  require(phase != driver_phase::shut_down, CUDA_ERROR_DEINITIALIZED);
  if (api_function.pending_failure_count > 0) {
    --api_function.pending_failure_count;
    throw api_error{static_cast<CUresult>(api_function.failure_status)};
  }
}

void initialize_driver() {
  process_state& state = get_process_state();
  if (state.phase == driver_phase::uninitialized) {
    require(get_machine_config().driver_version != 0, CUDA_ERROR_STUB_LIBRARY);
    require(get_machine_config().device_count > 0, CUDA_ERROR_NO_DEVICE);
    state.phase = driver_phase::running;
    state.driver_ready_time = now() + get_machine_config().driver_init_cost;
    require(std::atexit(shut_down_driver) == 0 &&
                pthread_atfork(nullptr, nullptr, handle_fork_in_child) == 0,
            CUDA_ERROR_OUT_OF_MEMORY);
    load_injected_tool();
    advance_clock_to(state.driver_ready_time);
    notify_resource_event(resource_event::driver_initialized);
  }
  advance_clock_to(state.driver_ready_time);
}

void require_initialized_driver() {
  require(get_process_state().phase == driver_phase::running, CUDA_ERROR_NOT_INITIALIZED);
}

void initialize_runtime() {
  require(get_machine_config().driver_version / 1'000 >= CUDART_VERSION / 1'000,
          static_cast<CUresult>(cudaErrorInsufficientDriver));
  initialize_driver();
}

extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  return invoke_api(__func__, initialize_driver, [] {});
}

CUresult cuDriverGetVersion(int* version) {
  return invoke_api(__func__, nullptr,
                    [&] { dereference(version) = get_machine_config().driver_version; });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return static_cast<cudaError_t>(invoke_api(
      __func__, nullptr, [&] { dereference(version) = get_machine_config().driver_version; }));
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return static_cast<cudaError_t>(
      invoke_api(__func__, nullptr, [&] { dereference(version) = CUDART_VERSION; }));
}

}  // extern "C"
}  // namespace sim::detail
