// Modules: one for each source file that nvcc registers, and one for each PTX string.
#include "module.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "api_call.hpp"
#include "capture.hpp"
#include "context.hpp"
#include "scheduler.hpp"

namespace sim::detail {
namespace {

module_state& add_module(context_state& context, const std::vector<std::string>& kernel_names) {
  module_state& new_module = get_process_state().modules.add();
  new_module.owner = &context;
  for (const std::string& name : kernel_names) {
    function_state& kernel = get_process_state().functions.add();
    kernel.owner = &context;
    kernel.module = &new_module;
    kernel.name = *get_process_state().kernel_names.insert(name).first;
    kernel.model = &find_kernel_model(name);
    new_module.functions.push_back(&kernel);
  }
  return new_module;
}

void remove_module(const module_state& target) {
  for (const function_state* kernel : target.functions) {
    get_process_state().functions.erase(kernel->handle);
  }
  get_process_state().modules.erase(target.handle);
}

std::vector<std::string> parse_entry_names(const char* ptx) {
  std::vector<std::string> names;
  std::istringstream tokens{ptx};
  for (std::string token; tokens >> token;) {
    if (token == ".entry" && tokens >> token) names.push_back(token.substr(0, token.find('(')));
  }
  return names;
}

module_state& load_ptx(context_state& context, const char* ptx) {
  reject_unsafe_call_during_capture();
  require(get_device_config(context.device).has_jit_compiler, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
  const std::vector<std::string> names = parse_entry_names(ptx);
  require(!names.empty(), CUDA_ERROR_INVALID_PTX);
  module_state& new_module = add_module(context, names);
  for (function_state* kernel : new_module.functions) load_kernel(*kernel, {});
  advance_host_time(context.get_timing().ptx_load_cost);
  return new_module;
}

function_state& preload_kernel(function_state& kernel) {
  load_kernel(kernel, require_no_fault(*kernel.owner).get_timing().kernel_preload_cost);
  return kernel;
}

}  // namespace

function_state& get_kernel_function(context_state& context, const void* symbol) {
  const auto found = get_process_state().kernel_symbols.find(symbol);
  require(found != get_process_state().kernel_symbols.end(),
          static_cast<CUresult>(cudaErrorInvalidDeviceFunction));
  require(get_device_config(context.device).has_kernel_image, CUDA_ERROR_NO_BINARY_FOR_GPU);
  const auto [file, index] = found->second;
  module_state*& file_module = context.resources.modules[file];
  if (file_module == nullptr) file_module = &add_module(context, file->kernels);
  return *file_module->functions.at(index);
}

void load_kernel(function_state& kernel, duration cost) {
  if (kernel.is_loaded) return;
  block_until(kernel.owner->resources.work_completion_time);
  advance_host_time(cost);
  kernel.is_loaded = true;
  if (!std::exchange(kernel.module->is_loaded, true)) {
    notify_resource_event(resource_event::module_loaded, kernel.owner->handle);
  }
}

extern "C" {

CUresult cuModuleLoadData(CUmodule* result, const void* image) {
  using namespace std::chrono_literals;
  const time_point start = now();
  const CUresult status = invoke_driver_api(__func__, [&] {
    dereference(result) = load_ptx(require_no_fault(get_current_context()),
                                   &dereference(static_cast<const char*>(image)))
                              .handle;
  });
  // Condition-variable timeouts elapse in real time. After a slow load, sleep so that another
  // thread's timed wait for this one can expire.
  constexpr timespec real_sleep{1, 0};
  if (now() - start > 2s) syscall(SYS_nanosleep, &real_sleep, nullptr);
  return status;
}

CUresult cuModuleUnload(CUmodule handle) {
  return invoke_driver_api(__func__, [&] {
    const module_state& target = get_process_state().modules.at(handle);
    for (const auto& [file, registered_module] : target.owner->resources.modules) {
      require(registered_module != &target, CUDA_ERROR_NOT_PERMITTED);
    }
    reject_unsafe_call_during_capture();
    block_until(target.owner->resources.work_completion_time);
    remove_module(target);
  });
}

CUresult cuModuleGetFunction(CUfunction* result, CUmodule handle, const char* name) {
  return invoke_driver_api(__func__, [&] {
    for (function_state* kernel : get_process_state().modules.at(handle).functions) {
      if (kernel->name != &dereference(name)) continue;
      dereference(result) = preload_kernel(*kernel).handle;
      return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule handle) {
  return invoke_driver_api(__func__, [&] {
    dereference(count) =
        static_cast<unsigned>(get_process_state().modules.at(handle).functions.size());
  });
}

CUresult cuModuleEnumerateFunctions(CUfunction* results, unsigned count, CUmodule handle) {
  return invoke_driver_api(__func__, [&] {
    const std::vector<function_state*>& functions =
        get_process_state().modules.at(handle).functions;
    for (std::size_t i = 0; i < count && i < functions.size(); ++i) {
      (&dereference(results))[i] = functions[i]->handle;
    }
  });
}

CUresult cuFuncGetModule(CUmodule* result, CUfunction handle) {
  return invoke_driver_api(__func__, [&] {
    dereference(result) = get_process_state().functions.at(handle).module->handle;
  });
}

CUresult cuFuncLoad(CUfunction handle) {
  return invoke_driver_api(__func__,
                           [&] { preload_kernel(get_process_state().functions.at(handle)); });
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction handle) {
  return invoke_driver_api(__func__, [&] {
    dereference(state) = get_process_state().functions.at(handle).is_loaded
                             ? CU_FUNCTION_LOADING_STATE_LOADED
                             : CU_FUNCTION_LOADING_STATE_UNLOADED;
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* result, const void* symbol) {
  return invoke_runtime_api(__func__, [&] {
    dereference(result) = preload_kernel(get_kernel_function(get_runtime_context(), symbol)).handle;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* symbol) {
  return invoke_runtime_api(__func__, [&] {
    const device_config& config = get_device_config(
        preload_kernel(get_kernel_function(get_runtime_context(), symbol)).owner->device);
    dereference(attributes) = {};
    attributes->maxThreadsPerBlock = 1'024;
    attributes->binaryVersion = attributes->ptxVersion = (config.major * 10) + config.minor;
  });
}

// nvcc's generated code calls these functions when a program or plugin is loaded or unloaded. They
// do not initialize the driver and are not counted as API calls.

void** __cudaRegisterFatBinary(void* /*binary*/) {
  const std::lock_guard lock{get_process_state().mutex};
  return reinterpret_cast<void**>(&get_process_state().source_files.emplace_back());
}

void __cudaRegisterFunction(void** handle, const char* symbol, char* /*device_function*/,
                            const char* name, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  const std::lock_guard lock{get_process_state().mutex};
  auto* file = reinterpret_cast<source_file*>(handle);
  get_process_state().kernel_symbols.insert({symbol, {file, file->kernels.size()}});
  file->kernels.emplace_back(name);
}

void __cudaRegisterVar(void** /*handle*/, char* /*symbol*/, char* /*address*/, const char* /*name*/,
                       int /*external*/, std::size_t /*size*/, int /*constant*/, int /*global*/) {}

void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}

char __cudaInitModule(void** /*handle*/) { return 1; }

void __cudaUnregisterFatBinary(void** handle) {
  process_state& state = get_process_state();
  const std::lock_guard lock{state.mutex};
  if (state.phase == driver_phase::forked) return;
  const auto* file = reinterpret_cast<const source_file*>(handle);
  for (const auto& entry : state.contexts) {
    auto& modules = state.contexts.at(entry.first).resources.modules;
    if (const auto node = modules.extract(file)) remove_module(*node.mapped());
  }
  for (auto entry = state.kernel_symbols.begin(); entry != state.kernel_symbols.end();) {
    entry = entry->second.file == file ? state.kernel_symbols.erase(entry) : std::next(entry);
  }
  state.source_files.remove_if([&](const source_file& other) { return &other == file; });
}

}  // extern "C"
}  // namespace sim::detail
