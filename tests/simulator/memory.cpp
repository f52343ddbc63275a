// Allocations. Device memory is host memory.
#include "memory.hpp"

#include <cstdlib>

#include "api_call.hpp"
#include "context.hpp"
#include "scheduler.hpp"
#include "stream.hpp"

namespace sim::detail {
namespace {

std::size_t get_free_bytes(int ordinal) {
  std::size_t free_bytes = get_device_config(ordinal).total_memory;
  for (const auto& [base, block] : get_process_state().allocations) {
    if (block.kind == memory_kind::device && block.owner->device == ordinal) {
      free_bytes -= block.size;
    }
  }
  return free_bytes;
}

void* reserve_memory(const context_state& context, memory_kind kind, std::size_t size) {
  if (size == 0) return nullptr;
  require(kind != memory_kind::device || size <= get_free_bytes(context.device),
          CUDA_ERROR_OUT_OF_MEMORY);
  void* pointer = nullptr;
  require(posix_memalign(&pointer, 256, size) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  get_process_state().allocations[pointer] = {&context, kind, size, {pointer, std::free}};
  return pointer;
}

void* allocate_memory(context_state& context, memory_kind kind, std::size_t size) {
  reject_unsafe_call_during_capture();
  return reserve_memory(require_no_fault(context), kind, size);
}

/// Frees `pointer` after waiting for the device, whose kernels might still use the memory.
void free_memory(context_state& context, memory_kind kind, const void* pointer) {
  reject_unsafe_call_during_capture();
  if (pointer != nullptr) {
    const auto found = get_process_state().allocations.find(pointer);
    require(found != get_process_state().allocations.end() && found->second.kind == kind,
            CUDA_ERROR_INVALID_VALUE);
    const context_state& owner = *found->second.owner;
    wait_for_gpu(owner, owner.resources.work_completion_time);
    get_process_state().allocations.erase(found);
  }
  require_no_fault(context);
}

/// Submits a stream-ordered allocation or release, which takes no GPU time.
/// @return Whether it was captured.
bool submit_memory_pool_operation(stream_state& stream) {
  if (should_capture(stream)) {
    add_captured_node(stream, [](const stream_state&, time_point) { return duration{}; });
    return true;
  }
  advance_host_time(stream.owner->get_timing().async_allocation_cost);
  stream.trailing_kernel.reset();
  return false;
}

void* allocate_memory_async(stream_state& stream, std::size_t size) {
  submit_memory_pool_operation(stream);
  return reserve_memory(*stream.owner, memory_kind::device, size);
}

/// Earlier operations have already used the memory, at their submission. A graph keeps it.
void free_memory_async(stream_state& stream, const void* pointer) {
  if (pointer == nullptr) return;
  require(get_process_state().allocations.contains(pointer), CUDA_ERROR_INVALID_VALUE);
  if (!submit_memory_pool_operation(stream)) get_process_state().allocations.erase(pointer);
}

}  // namespace

memory_kind get_memory_kind(const void* pointer) {
  const auto& allocations = get_process_state().allocations;
  const auto next_allocation = allocations.upper_bound(pointer);
  if (next_allocation == allocations.begin()) return memory_kind::pageable;
  const auto& [base, block] = *std::prev(next_allocation);
  const bool is_inside = std::less<>{}(pointer, static_cast<const std::byte*>(base) + block.size);
  return is_inside ? block.kind : memory_kind::pageable;
}

extern "C" {

CUresult cuMemAlloc(CUdeviceptr* result, std::size_t size) {
  return invoke_driver_api(__func__, [&] {
    require(size > 0, CUDA_ERROR_INVALID_VALUE);
    dereference(result) = reinterpret_cast<CUdeviceptr>(
        allocate_memory(get_current_context(), memory_kind::device, size));
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* result, std::size_t size, CUstream handle) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemAllocAsync, result, size, handle), handle, [&](stream_state& stream) {
        dereference(result) = to_address(allocate_memory_async(stream, size));
      });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemFreeAsync, address, handle), handle,
      [&](stream_state& stream) { free_memory_async(stream, to_pointer(address)); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return invoke_driver_api(SIM_DRIVER_CALL(cuMemFree_v2, address), [&] {
    free_memory(get_current_context(), memory_kind::device, to_pointer(address));
  });
}

CUresult cuMemHostAlloc(void** result, std::size_t size, unsigned /*flags*/) {
  return invoke_driver_api(__func__, [&] {
    dereference(result) = allocate_memory(get_current_context(), memory_kind::pinned, size);
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return invoke_driver_api(SIM_DRIVER_CALL(cuMemFreeHost, pointer), [&] {
    free_memory(get_current_context(), memory_kind::pinned, pointer);
  });
}

CUresult cuMemHostRegister(void* pointer, std::size_t size, unsigned /*flags*/) {
  return invoke_driver_api(__func__, [&] {
    reject_unsafe_call_during_capture();
    const context_state& context = require_no_fault(get_current_context());
    require(pointer != nullptr && size > 0, CUDA_ERROR_INVALID_VALUE);
    require(get_memory_kind(pointer) == memory_kind::pageable,
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    get_process_state().allocations[pointer] = {&context, memory_kind::registered, size, nullptr};
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return invoke_driver_api(__func__, [&] {
    require(get_memory_kind(pointer) == memory_kind::registered,
            CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    free_memory(get_current_context(), memory_kind::registered, pointer);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* result, void* pointer, unsigned /*flags*/) {
  return invoke_driver_api(__func__, [&] {
    get_current_context();
    const memory_kind kind = get_memory_kind(pointer);
    require(kind == memory_kind::pinned || kind == memory_kind::registered,
            CUDA_ERROR_INVALID_VALUE);
    dereference(result) = reinterpret_cast<CUdeviceptr>(pointer);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return invoke_driver_api(__func__, [&] {
    if (count == 1 && *attributes == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
      *static_cast<unsigned*>(*values) = 0;  // Managed memory is simulated as device memory.
      return;
    }
    require(count == 1 && *attributes == CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CUDA_ERROR_NOT_SUPPORTED);
    const memory_kind kind = get_memory_kind(to_pointer(address));
    const unsigned memory_type =
        kind == memory_kind::device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    *static_cast<unsigned*>(*values) = kind == memory_kind::pageable ? 0 : memory_type;
  });
}

cudaError_t cudaMalloc(void** result, std::size_t size) {
  return invoke_runtime_api(__func__, [&] {
    dereference(result) = allocate_memory(get_runtime_context(), memory_kind::device, size);
  });
}

// Managed memory is always resident on the device.
cudaError_t cudaMallocManaged(void** result, std::size_t size, unsigned /*flags*/) {
  return invoke_runtime_api(__func__, [&] {
    dereference(result) = allocate_memory(get_runtime_context(), memory_kind::device, size);
  });
}

cudaError_t cudaMallocAsync(void** result, std::size_t size, cudaStream_t handle) {
  return invoke_runtime_stream_api(
      __func__,
      SIM_DRIVER_CALL(cuMemAllocAsync, reinterpret_cast<CUdeviceptr*>(result), size, handle),
      handle,
      [&](stream_state& stream) { dereference(result) = allocate_memory_async(stream, size); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuMemFreeAsync, to_address(pointer), handle), handle,
      [&](stream_state& stream) { free_memory_async(stream, pointer); });
}

cudaError_t cudaFree(void* pointer) {
  return invoke_runtime_api(__func__, [&] {
    context_state& context = get_runtime_context();
    invoke_as_driver_call(SIM_DRIVER_CALL(cuMemFree_v2, to_address(pointer)),
                          [&] { free_memory(context, memory_kind::device, pointer); });
  });
}

cudaError_t cudaHostAlloc(void** result, std::size_t size, unsigned /*flags*/) {
  return invoke_runtime_api(__func__, [&] {
    dereference(result) = allocate_memory(get_runtime_context(), memory_kind::pinned, size);
  });
}

cudaError_t cudaMallocHost(void** result, std::size_t size) {
  return cudaHostAlloc(result, size, 0);
}

cudaError_t cudaFreeHost(void* pointer) {
  return invoke_runtime_api(__func__, [&] {
    context_state& context = get_runtime_context();
    invoke_as_driver_call(SIM_DRIVER_CALL(cuMemFreeHost, pointer),
                          [&] { free_memory(context, memory_kind::pinned, pointer); });
  });
}

}  // extern "C"
}  // namespace sim::detail
