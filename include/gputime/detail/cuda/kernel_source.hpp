#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/process_state.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <set>
#include <vector>

namespace gputime::detail {

/// Registers one CUDA translation unit for as long as its executable or plugin is loaded. The
/// translation unit defines an empty probe kernel, through which its module can be found.
class kernel_source {
 public:
  /// Operations on the probe kernel in the current context. They must use the CUDA runtime that the
  /// translation unit links.
  struct probe_operations {
    cudaError_t (*get_function)(CUfunction*);
    void (*launch_and_synchronize)();  ///< On the translation unit's default stream.
  };

  kernel_source(probe_operations operations, const char* architecture_list) noexcept
      : probe{operations}, architectures{architecture_list} {
    const std::lock_guard lock{get_process_state().mutex};
    get_process_state().kernel_sources.push_back(this);
  }
  ~kernel_source() {
    const std::lock_guard lock{get_process_state().mutex};
    auto& sources = get_process_state().kernel_sources;
    sources.erase(std::find(sources.begin(), sources.end(), this));
  }
  kernel_source(const kernel_source&) = delete;
  kernel_source& operator=(const kernel_source&) = delete;

  static std::vector<kernel_source*> get_registered() {
    const std::lock_guard lock{get_process_state().mutex};
    return get_process_state().kernel_sources;
  }

  probe_operations probe;
  const char* architectures;  ///< The value of `GPUTIME_DETAIL_ARCHITECTURES`.
};

struct kernel_load_result {
  std::size_t kernel_count = 0;  ///< The kernels that were loaded, excluding probe kernels.
  cudaError_t status =
      cudaSuccess;                 ///< The error of the last translation unit that failed to load.
  const char* architectures = "";  ///< The architectures of that translation unit.
};

/// Loads every kernel of every registered translation unit into the current context.
GPUTIME_MAY_THROW inline kernel_load_result load_kernels() {
  kernel_load_result result;
  std::set<CUmodule> modules;  // With relocatable device code, translation units share a module.
  std::size_t probe_count = 0;
  for (const kernel_source* source : kernel_source::get_registered()) {
    CUfunction probe = nullptr;
    if (const cudaError_t status = source->probe.get_function(&probe); status != cudaSuccess) {
      result.status = status;
      result.architectures = source->architectures;
      continue;
    }
    ++probe_count;
    CUmodule module = nullptr;
    require_success(get_driver().get_function_module(&module, probe));
    if (!modules.insert(module).second) continue;

    unsigned function_count = 0;
    require_success(get_driver().get_function_count(&function_count, module));
    std::vector<CUfunction> kernels(function_count);
    require_success(get_driver().enumerate_functions(kernels.data(), function_count, module));
    for (CUfunction kernel : kernels) require_success(get_driver().load_function(kernel));
    result.kernel_count += function_count;
  }
  result.kernel_count -= std::min(probe_count, result.kernel_count);
  return result;
}

}  // namespace gputime::detail
