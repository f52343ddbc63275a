#pragma once

#include <gputime/detail/cuda/driver.hpp>

namespace gputime::detail {

/// The driver API functions that only `measure` and `compare` call.
struct benchmark_driver_table {
  using symbol = driver_symbol;

  decltype(&cuModuleUnload) unload_module = symbol{"cuModuleUnload"};
  decltype(&cuCtxResetPersistingL2Cache) reset_persisting_l2 =
      symbol{"cuCtxResetPersistingL2Cache"};
  decltype(&cuLaunchHostFunc) launch_host_function = symbol{"cuLaunchHostFunc"};
  decltype(&cuStreamWaitEvent) wait_for_event_in_stream = symbol{"cuStreamWaitEvent"};

  // Declared by hand, because CUDA 12.4 has neither.
  CUresult (*record_context_event)(CUcontext, CUevent) = symbol{"cuCtxRecordEvent"};
  CUresult (*wait_for_event_in_context)(CUcontext, CUevent) = symbol{"cuCtxWaitEvent"};
};

GPUTIME_LOCAL inline const benchmark_driver_table& get_benchmark_driver() noexcept {
  static const benchmark_driver_table table;
  return table;
}

}  // namespace gputime::detail
