// Kernel launches.
#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "api_call.hpp"
#include "context.hpp"
#include "device.hpp"
#include "module.hpp"
#include "scheduler.hpp"
#include "stream.hpp"

namespace sim::detail {
namespace {

struct launch_dimensions {
  dim3 grid;
  dim3 block;
  std::size_t shared_memory_bytes = 0;
};

enum class launch_order : std::uint8_t { serialized, dependent };

/// The pending `<<<...>>>` configurations. They form a stack because evaluating a launch's
/// arguments may launch other kernels.
struct configuration_stack {
  std::array<std::pair<launch_dimensions, cudaStream_t>, 8> entries{};
  std::size_t size = 0;
};

thread_local configuration_stack call_configurations;

void validate_dimensions(int ordinal, const launch_dimensions& dimensions) {
  const auto require_within_limit = [&](std::size_t value, CUdevice_attribute limit) {
    require(value > 0 && value <= static_cast<std::size_t>(get_device_attribute(ordinal, limit)),
            CUDA_ERROR_INVALID_VALUE);
  };
  const auto& [grid, block, shared_memory_bytes] = dimensions;
  require_within_limit(grid.x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  require_within_limit(grid.y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  require_within_limit(grid.z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  require_within_limit(block.z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  require_within_limit(std::size_t{block.x} * block.y * block.z,
                       CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (shared_memory_bytes > 0) {
    require_within_limit(shared_memory_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  }
}

/// Loads `kernel`, validates `dimensions`, and returns the `node_work` that executes the kernel.
auto prepare_kernel_work(function_state& kernel, const launch_dimensions& dimensions,
                         void** argument_values) {
  context_state* context = kernel.owner;
  load_kernel(kernel, context->get_timing().kernel_load_cost);
  validate_dimensions(context->device, dimensions);
  const kernel_model* model = kernel.model;
  const work_description description{work_description::type::kernel, kernel.name, dimensions.grid,
                                     dimensions.block, model->causes_fault};
  return [context, model, description,
          args = kernel_arguments{model->parameter_sizes, argument_values}](
             const stream_state& stream, time_point start) {
    const duration overhead = context->get_timing().kernel_overhead;
    const duration execution_time =
        model->execute(args, to_gpu_timestamp(*context, start + overhead / 2));
    duration kernel_duration = overhead + to_host_duration(*context, execution_time);
    // A dependent kernel ends no earlier than the kernel that it overlaps.
    kernel_duration = std::max(kernel_duration, stream.tail.completion_time - start);
    if (model->causes_fault) {
      context->resources.fault_time =
          std::min(context->resources.fault_time, start + kernel_duration);
    }
    notify_work_scheduled(description, stream, {start, start + kernel_duration});
    return kernel_duration;
  };
}

void launch_kernel(function_state& kernel, const launch_dimensions& dimensions,
                   void** argument_values, stream_state& stream,
                   launch_order order = launch_order::serialized) {
  require(kernel.owner == stream.owner && kernel.owner == &get_current_context(),
          CUDA_ERROR_INVALID_HANDLE);
  const auto work = prepare_kernel_work(kernel, dimensions, argument_values);
  if (should_capture(stream)) {
    add_captured_node(stream, work);
  } else {
    const time_point start = order == launch_order::dependent
                                 ? begin_dependent_kernel(stream)
                                 : begin_operation(stream, operation_kind::work);
    const interval execution{start, start + work(stream, start)};
    end_operation(stream, operation_kind::work, execution);
    stream.trailing_kernel = execution;
  }
  static const bool is_launch_blocking = [] {
    const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
    return value != nullptr && *value == '1';
  }();
  if (is_launch_blocking) wait_for_gpu(*stream.owner, stream.tail.completion_time);
}

void launch_configured_kernel(function_state& kernel, const CUlaunchConfig& config,
                              void** argument_values, stream_state& stream) {
  const bool is_dependent = std::any_of(
      config.attrs, config.attrs + config.numAttrs, [](const CUlaunchAttribute& attribute) {
        return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
               attribute.value.programmaticStreamSerializationAllowed != 0;
      });
  launch_kernel(kernel,
                {{config.gridDimX, config.gridDimY, config.gridDimZ},
                 {config.blockDimX, config.blockDimY, config.blockDimZ},
                 config.sharedMemBytes},
                argument_values, stream,
                is_dependent ? launch_order::dependent : launch_order::serialized);
}

/// Returns the kernel of the host function `symbol`, and names it in the next CUPTI callback.
function_state& select_runtime_kernel(const void* symbol) {
  function_state& kernel = get_kernel_function(get_current_context(), symbol);
  get_thread_state().launching_kernel_name = kernel.name.data();
  return kernel;
}

/// Saturates, so that a size that is too large for the driver's parameter stays invalid.
unsigned narrow_size(std::size_t size) {
  return static_cast<unsigned>(std::min<std::size_t>(size, UINT_MAX));
}

}  // namespace

extern "C" {

CUresult cuGraphAddKernelNode(CUgraphNode* result, CUgraph handle, const CUgraphNode* dependencies,
                              std::size_t dependency_count,
                              const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return invoke_driver_api(__func__, [&] {
    graph_state& graph = get_process_state().graphs.at(handle);
    const CUDA_KERNEL_NODE_PARAMS& node = dereference(parameters);
    const launch_dimensions dimensions{{node.gridDimX, node.gridDimY, node.gridDimZ},
                                       {node.blockDimX, node.blockDimY, node.blockDimZ},
                                       node.sharedMemBytes};
    function_state& kernel = get_process_state().functions.at(node.func);
    advance_host_time(require_no_fault(*kernel.owner).get_timing().launch_cost);
    graph.nodes.push_back({prepare_kernel_work(kernel, dimensions, node.kernelParams),
                           get_node_indices(graph, dependencies, dependency_count), false});
    dereference(result) = make_node_handle(graph.nodes.size() - 1);
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z,
                        unsigned shared_memory_bytes, CUstream stream, void** argument_values,
                        void** extra) {
  return invoke_driver_api(
      SIM_DRIVER_CALL(cuLaunchKernel, handle, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                      shared_memory_bytes, stream, argument_values, extra),
      [&] {
        launch_kernel(get_process_state().functions.at(handle),
                      {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_memory_bytes},
                      argument_values, get_driver_stream(stream));
      });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** argument_values,
                          void** extra) {
  return invoke_driver_api(
      SIM_DRIVER_CALL(cuLaunchKernelEx, config, handle, argument_values, extra), [&] {
        stream_state& stream = get_driver_stream(dereference(config).hStream);
        launch_configured_kernel(get_process_state().functions.at(handle), *config, argument_values,
                                 stream);
      });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* runtime_config, const void* symbol,
                                void** argument_values) {
  return invoke_runtime_api(__func__, [&] {
    const auto& [grid, block, shared_memory_bytes, handle, attributes, attribute_count] =
        dereference(runtime_config);
    stream_state& stream = get_runtime_stream(handle);
    function_state& kernel = select_runtime_kernel(symbol);
    // The attributes of the runtime and of the driver have the same layout and values.
    const CUlaunchConfig config{grid.x,
                                grid.y,
                                grid.z,
                                block.x,
                                block.y,
                                block.z,
                                narrow_size(shared_memory_bytes),
                                handle,
                                reinterpret_cast<CUlaunchAttribute*>(attributes),
                                attribute_count};
    invoke_as_driver_call(
        SIM_DRIVER_CALL(cuLaunchKernelEx, &config, kernel.handle, argument_values, nullptr),
        [&] { launch_configured_kernel(kernel, config, argument_values, stream); });
  });
}

cudaError_t cudaLaunchKernel(const void* symbol, dim3 grid, dim3 block, void** argument_values,
                             std::size_t shared_memory_bytes, cudaStream_t handle) {
  return invoke_runtime_api(__func__, [&] {
    stream_state& stream = get_runtime_stream(handle);
    function_state& kernel = select_runtime_kernel(symbol);
    invoke_as_driver_call(
        SIM_DRIVER_CALL(cuLaunchKernel, kernel.handle, grid.x, grid.y, grid.z, block.x, block.y,
                        block.z, narrow_size(shared_memory_bytes), handle, argument_values,
                        nullptr),
        [&] {
          launch_kernel(kernel, {grid, block, shared_memory_bytes}, argument_values, stream);
        });
  });
}

// The functions that nvcc's code for `<<<>>>` calls. A kernel's handle is its host symbol.

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_memory_bytes,
                                     cudaStream_t stream) {
  call_configurations.entries.at(call_configurations.size++) = {{grid, block, shared_memory_bytes},
                                                                stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_memory_bytes,
                                       void* stream) {
  if (call_configurations.size == 0) return cudaErrorMissingConfiguration;
  const auto& [dimensions, handle] = call_configurations.entries.at(--call_configurations.size);
  *grid = dimensions.grid;
  *block = dimensions.block;
  *shared_memory_bytes = dimensions.shared_memory_bytes;
  *static_cast<cudaStream_t*>(stream) = handle;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* symbol) {
  *kernel = symbol;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** argument_values,
                               std::size_t shared_memory_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, argument_values, shared_memory_bytes, stream);
}

}  // extern "C"
}  // namespace sim::detail
