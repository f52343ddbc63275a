// The linker's --wrap option redirects the program's CUDA calls here. The library can then observe
// the work that a thread submits, read its events before a device reset destroys them, avoid
// recording on a destroyed stream, and see a failed launch whose error the program clears.
//
// The tables in intercept/calls list the functions. Every symbol is weak: a link may contain this
// object twice, and need not contain CUDA at all.

// The tables name the symbols for both kinds of default stream, so CUDA's headers must not rename.
#undef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define CUDA_ENABLE_DEPRECATED

#include <gputime/detail/environment.hpp>
#include <gputime/detail/linked_library.hpp>
#include <gputime/detail/operation_observer.hpp>
#include <gputime/detail/process_state.hpp>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <cstddef>
#include <mutex>
#include <tuple>
#include <type_traits>
#include <vector>

#include "intercept/calls/call_description.hpp"
#include "intercept/calls/copy_description.hpp"
#include "intercept/calls/table_macros.hpp"
#include "intercept/linker/real_function.hpp"

// Not hidden, which GNU ld rejects if a shared library in the link leaves the symbol undefined.
#define GPUTIME_WRAPPER __attribute__((weak, visibility("protected")))
#define GPUTIME_WRAPPED __attribute__((weak, visibility("default")))

namespace {

namespace calls = gputime::intercept::calls;
using gputime::detail::call_kind;
using gputime::detail::call_source;
using gputime::detail::get_process_state;
using gputime::detail::operation_observer;
using gputime::detail::runtime_hooks;
using gputime::intercept::linker::real_function;

template <class Function>
struct signature;

template <class Result, class... Parameters>
struct signature<Result(Parameters...)> {
  using result = Result;
  template <std::size_t Index>
  using parameter = std::tuple_element_t<Index, std::tuple<Parameters...>>;
};

/// No query reveals whether an event has `cudaEventBlockingSync`.
std::atomic<bool> has_blocking_event{false};

operation_observer* get_observer() {
  return get_process_state().observer.load(std::memory_order_acquire);
}

template <class Describer>
constexpr bool is_launch_describer =
    std::is_same_v<Describer, calls::kind_describer<call_kind::kernel>> ||
    std::is_same_v<Describer, calls::kind_describer<call_kind::graph>> ||
    std::is_same_v<Describer, calls::launch_config_describer>;

/// Only the CUPTI backend needs the library to start this early.
[[gnu::cold, gnu::noinline]] void notify_first_launch() {
  namespace detail = gputime::detail;
  const bool needs_library =
      detail::to_lowercase(detail::get_environment_value("GPUTIME_CLOCK")) == "cupti";
  runtime_hooks* const hooks =
      needs_library ? detail::get_runtime_hooks() : get_process_state().hooks.load();
  if (hooks != nullptr) hooks->on_first_launch();
  get_process_state().has_launched = true;
}

/// Calls `real` with `arguments`, and reports the call to the observer.
template <bool PerThread, class Function, class Describer, class... Arguments>
auto forward_call(real_function<Function> real, Describer describer, Arguments... arguments) {
  if constexpr (is_launch_describer<Describer>) {
    if (!get_process_state().has_launched.load(std::memory_order_relaxed)) notify_first_launch();
  }
  operation_observer* const observer = get_observer();
  if (observer != nullptr) {
    calls::observed_call call = calls::describe_call<PerThread>(describer, arguments...);
    if constexpr (std::is_same_v<std::tuple<Arguments...>, std::tuple<cudaEvent_t>>) {
      if (!has_blocking_event) call.event = (arguments, ...);
    }
    observer->on_call_enter(call, call_source::linker_wrapper);
  }
  if constexpr (std::is_same_v<Describer, calls::kind_describer<call_kind::stream_destruction>>) {
    if (runtime_hooks* hooks = get_process_state().hooks) hooks->on_stream_destroy(arguments...);
    const std::lock_guard lock{get_process_state().mutex};
    std::erase(get_process_state().own_streams, arguments...);
  }
  const auto status = real(arguments...);
  if (observer != nullptr) observer->on_call_exit(status == 0);
  return status;
}

template <class Function, class... Arguments>
auto forward_stream_creation(real_function<Function> real, cudaStream_t* stream,
                             Arguments... arguments) {
  const auto status = real(stream, arguments...);
  if (status == 0) {
    const std::lock_guard lock{get_process_state().mutex};
    // A stream that a library destroys is never removed. One that is missing costs more events.
    constexpr std::size_t max_stream_count = 2'048;
    auto& streams = get_process_state().own_streams;
    if (streams.size() == max_stream_count) streams.erase(streams.begin());
    streams.push_back(*stream);
  }
  return status;
}

template <class Function>
auto forward_event_creation(real_function<Function> real, cudaEvent_t* event, unsigned flags) {
  static_assert(cudaEventBlockingSync == CU_EVENT_BLOCKING_SYNC);
  if ((flags & unsigned{cudaEventBlockingSync}) != 0) has_blocking_event = true;
  return real(event, flags);
}

}  // namespace

extern "C" {

// Declared for device compilation by CUDA 13 only. Its first parameter is a `cudaKernel_t`.
decltype(cudaLaunchKernel) __cudaLaunchKernel;

GPUTIME_WRAPPED decltype(cudaGetDevice) cudaGetDevice;
GPUTIME_WRAPPED decltype(cudaGetErrorName) cudaGetErrorName;
GPUTIME_WRAPPED int __real_cudaGetLastError();
GPUTIME_WRAPPED int __real_cudaDeviceReset();

GPUTIME_WRAPPER int __wrap_cudaDeviceReset() {
  const auto reset_device =
      real_function{__real_cudaDeviceReset, "cudaDeviceReset"}.find_if_loaded();
  if (reset_device == nullptr) return 0;  // With no runtime loaded, there is nothing to reset.
  runtime_hooks* const hooks = get_process_state().hooks;
  const auto get_device = real_function{cudaGetDevice, "cudaGetDevice"}.find_if_loaded();
  int device = 0;
  if (hooks == nullptr || get_device == nullptr || get_device(&device) != 0) return reset_device();
  return hooks->on_device_reset(device, reset_device);
}

GPUTIME_WRAPPER int __wrap_cudaGetLastError() {
  const auto get_last_error =
      real_function{__real_cudaGetLastError, "cudaGetLastError"}.find_if_loaded();
  const int code = get_last_error != nullptr ? get_last_error() : 0;
  if (code == 0) return code;
  runtime_hooks* const hooks = get_process_state().hooks;
  const auto get_error_name = real_function{cudaGetErrorName, "cudaGetErrorName"}.find_if_loaded();
  if (hooks != nullptr && get_error_name != nullptr) {
    hooks->on_error_cleared(code, get_error_name(static_cast<cudaError_t>(code)));
  }
  return code;
}

// Defines the wrapper of `symbol`, with the signature that CUDA's headers declare for `declared`,
// as `forward(real function, ...)`.
#define GPUTIME_WRAP(symbol, declared, count, forward, ...)               \
  GPUTIME_WRAPPED decltype(declared) __real_##symbol;                     \
  GPUTIME_WRAPPER signature<decltype(declared)>::result __wrap_##symbol(  \
      GPUTIME_REPEAT_##count(GPUTIME_PARAMETER, declared)) {              \
    return forward(real_function{__real_##symbol, #symbol}, __VA_ARGS__); \
  }
#define GPUTIME_PARAMETER(index, declared) \
  signature<decltype(declared)>::parameter<index> GPUTIME_ARGUMENT(index, )
#define GPUTIME_APPEND(...) __VA_OPT__(, ) __VA_ARGS__

#define GPUTIME_WRAP_CALL(symbol, declared, count, per_thread, describer) \
  GPUTIME_WRAP(symbol, declared, count, forward_call<per_thread>,         \
               calls::describers::describer GPUTIME_APPEND(GPUTIME_ARGUMENTS(count)))

#define GPUTIME_FUNCTION(symbol, suffix, count, describer)   \
  GPUTIME_WRAP_CALL(symbol, symbol, count, false, describer) \
  GPUTIME_IF_VARIANT##suffix(GPUTIME_WRAP_CALL(symbol##suffix, symbol, count, true, describer))
#define GPUTIME_STREAM_CREATION(symbol, count) \
  GPUTIME_WRAP(symbol, symbol, count, forward_stream_creation, GPUTIME_ARGUMENTS(count))
#define GPUTIME_CUSTOM(symbol)

GPUTIME_WRAP(cudaEventCreateWithFlags, cudaEventCreateWithFlags, 2, forward_event_creation,
             GPUTIME_ARGUMENTS(2))
GPUTIME_WRAP(cuEventCreate, cuEventCreate, 2, forward_event_creation, GPUTIME_ARGUMENTS(2))

#include "intercept/calls/driver_functions.inc"
#include "intercept/calls/runtime_functions.inc"
}
