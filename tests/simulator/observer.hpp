// The interface through which the simulator reports API calls and GPU work to the simulated CUPTI.
#pragma once

#include <cuda.h>
#include <cupti.h>
#include <vector_types.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "api_error.hpp"
#include "objects.hpp"

namespace sim::detail {

/// Describes a kernel, a copy or a memset.
struct work_description {
  enum class type : std::uint8_t { kernel, copy, memset };

  type kind = type::kernel;
  std::string_view kernel_name{};
  dim3 grid{};
  dim3 block{};
  bool causes_fault = false;
  std::size_t bytes = 0;
  memory_kind source = memory_kind::device;
  memory_kind destination = memory_kind::device;
};

/// An API call, as CUPTI's callbacks describe it.
struct traced_call {
  // NOLINTNEXTLINE(*-explicit-*): a call whose parameters no callback needs is just its name.
  traced_call(const char* name) : function_name{name} {}
  template <class Parameters>
  traced_call(const char* name, const Parameters& values)
      : function_name{name}, parameters{&values} {}

  const char* function_name;
  const void* parameters = nullptr;  ///< A structure of generated_cuda_meta.h.
};

// A `traced_call` of the driver function `symbol`, valid until the end of the full expression.
#define SIM_DRIVER_CALL(symbol, ...) traced_call(#symbol, symbol##_params{__VA_ARGS__})

enum class resource_event : std::uint8_t { driver_initialized, context_created, module_loaded };

/// Each member is called on the thread that called CUDA. The process mutex is held only during
/// `on_work_scheduled`.
class observer {
 public:
  virtual void on_api_enter(const traced_call& call) = 0;
  virtual void on_api_exit(const traced_call& call, CUresult status) = 0;
  virtual void on_resource_event(resource_event event, CUcontext context) = 0;
  virtual void on_fatal_error() = 0;
  /// Called during the API call that submits `work`, so `execution` may lie in the future.
  virtual void on_work_scheduled(const work_description& work, const stream_state& stream,
                                 interval execution) = 0;

 protected:
  ~observer() = default;
};

/// Installs `new_observer` for the rest of the process. Takes no lock.
void set_observer(observer& new_observer);

/// Takes no lock, and may be called from inside the observer.
void notify_fatal_error();

// The caller of each notify function below must hold the process mutex. It is released while the
// observer runs, except in `notify_work_scheduled`.

/// Returns whether an observer was notified.
bool notify_api_enter(const traced_call& call);
void notify_api_exit(const traced_call& call, CUresult status);
void notify_resource_event(resource_event event, CUcontext context = nullptr);

void notify_work_scheduled(const work_description& work, const stream_state& stream,
                           interval execution);

/// Runs `body`. Inside a runtime call, also reports it to the observer as the nested driver
/// call `call`.
template <class Body>
void invoke_as_driver_call(const traced_call& call, Body body) {
  const bool in_runtime = std::string_view{get_current_function_name()}.substr(0, 4) == "cuda";
  if (!in_runtime || !notify_api_enter(call)) return body();
  try {
    body();
  } catch (const api_error& error) {
    notify_api_exit(call, error.status);
    throw;
  }
  notify_api_exit(call, CUDA_SUCCESS);
}

}  // namespace sim::detail
