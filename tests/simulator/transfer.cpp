// Copies, memsets and prefetches. Each transfers its bytes at submission.
#include <algorithm>
#include <cstring>

#include "api_call.hpp"
#include "context.hpp"
#include "memory.hpp"
#include "scheduler.hpp"
#include "stream.hpp"

namespace sim::detail {
namespace {

duration compute_transfer_duration(duration overhead, std::size_t size, double bytes_per_ns) {
  const double transfer_ns = static_cast<double>(size) / bytes_per_ns;
  return overhead + duration{static_cast<duration::rep>(transfer_ns)};
}

unsigned char get_low_byte(int value) { return static_cast<unsigned char>(value); }

/// Classifies `copy` by the engine that runs it. A small host-to-device copy is embedded in the
/// stream's commands, so it needs no copy engine.
operation_kind select_operation_kind(const work_description& copy) {
  if (copy.destination != memory_kind::device) return operation_kind::download;
  if (copy.source == memory_kind::pageable && copy.bytes <= 65'536)
    return operation_kind::inline_write;
  const bool is_large_upload = copy.source != memory_kind::device && copy.bytes > 1024;
  return is_large_upload ? operation_kind::upload : operation_kind::work;
}

enum class copy_mode : std::uint8_t { blocking, async };

void copy_memory(stream_state& stream, void* destination, const void* source, std::size_t size,
                 copy_mode mode) {
  if (size == 0) return;
  require(destination != nullptr && source != nullptr, CUDA_ERROR_INVALID_VALUE);
  if (mode == copy_mode::blocking) reject_if_stream_is_capturing(stream);
  const timing_model& timing = stream.owner->get_timing();
  const bool is_device_to_device = get_memory_kind(destination) == memory_kind::device &&
                                   get_memory_kind(source) == memory_kind::device;
  // A device-to-device copy both reads and writes each byte in device memory.
  const duration transfer_duration =
      is_device_to_device
          ? compute_transfer_duration(timing.kernel_overhead, 2 * size, timing.memory_bytes_per_ns)
          : compute_transfer_duration(timing.kernel_overhead, size, timing.bus_bytes_per_ns);
  work_description description{work_description::type::copy};
  description.bytes = size;
  description.source = get_memory_kind(source);
  description.destination = get_memory_kind(destination);
  // A pageable source is staged, after any wait for the stream, and its call then returns.
  const bool is_staged_upload =
      description.source == memory_kind::pageable && description.destination == memory_kind::device;
  if (is_staged_upload && mode == copy_mode::blocking) {
    wait_for_gpu(*stream.owner, get_dependency_bounds(stream).completion_time);
    require_no_fault(*stream.owner);
  }
  const bool blocks_host = mode == copy_mode::blocking
                               ? !is_device_to_device && !is_staged_upload
                               : description.destination == memory_kind::pageable;
  const auto work = [=](const stream_state& target_stream, time_point start) {
    std::memmove(destination, source, size);
    notify_work_scheduled(description, target_stream, {start, start + transfer_duration});
    return transfer_duration;
  };
  submit_work(stream, work, select_operation_kind(description));
  if (blocks_host && !is_in_open_capture(stream.captured_at)) {
    wait_for_gpu(*stream.owner, stream.tail.completion_time);
    require_no_fault(*stream.owner);
  }
}

template <class T>
void fill_memory(stream_state& stream, void* destination, T value, std::size_t count) {
  if (count == 0) return;
  const std::size_t size = count * sizeof(T);
  require(
      get_memory_kind(destination) != memory_kind::pageable &&
          get_memory_kind(static_cast<std::byte*>(destination) + size - 1) != memory_kind::pageable,
      CUDA_ERROR_INVALID_VALUE);
  const timing_model& timing = stream.owner->get_timing();
  const duration transfer_duration =
      compute_transfer_duration(timing.memset_overhead, size, timing.memory_bytes_per_ns);
  work_description description{work_description::type::memset};
  description.bytes = size;
  const auto work = [=](const stream_state& target_stream, time_point start) {
    if constexpr (sizeof(T) == 1) {
      std::memset(destination, value, count);
    } else {
      std::fill_n(static_cast<T*>(destination), count, value);
    }
    notify_work_scheduled(description, target_stream, {start, start + transfer_duration});
    return transfer_duration;
  };
  submit_work(stream, work, size <= 4'096 ? operation_kind::inline_write : operation_kind::work);
}

/// Transfers `size` bytes over the bus, wherever they are. CUPTI has no copy record for it.
void prefetch_memory(stream_state& stream, const void* pointer, std::size_t size) {
  require(get_memory_kind(pointer) == memory_kind::device && size > 0, CUDA_ERROR_INVALID_VALUE);
  const timing_model& timing = stream.owner->get_timing();
  const duration transfer_duration =
      compute_transfer_duration(timing.kernel_overhead, size, timing.bus_bytes_per_ns);
  submit_work(
      stream, [=](const stream_state&, time_point) { return transfer_duration; },
      operation_kind::upload);
}

/// Returns the driver function that the runtime calls for a copy.
const char* select_copy_function(cudaMemcpyKind kind, copy_mode mode) {
  const bool is_async = mode == copy_mode::async;
  if (kind == cudaMemcpyHostToDevice) return is_async ? "cuMemcpyHtoDAsync_v2" : "cuMemcpyHtoD_v2";
  if (kind == cudaMemcpyDeviceToHost) return is_async ? "cuMemcpyDtoHAsync_v2" : "cuMemcpyDtoH_v2";
  if (kind == cudaMemcpyDeviceToDevice)
    return is_async ? "cuMemcpyDtoDAsync_v2" : "cuMemcpyDtoD_v2";
  return is_async ? "cuMemcpyAsync" : "cuMemcpy";
}

void copy_in_runtime(CUstream handle, void* destination, const void* source, std::size_t size,
                     cudaMemcpyKind kind, copy_mode mode) {
  stream_state& stream = get_runtime_stream(handle);
  // The parameters of each of those functions have this layout, or a prefix of it.
  const cuMemcpyAsync_params parameters{to_address(destination), to_address(source), size, handle};
  invoke_as_driver_call({handle == CU_STREAM_PER_THREAD && mode == copy_mode::blocking
                             ? "cuMemcpy_ptds"
                             : select_copy_function(kind, mode),
                         parameters},
                        [&] { copy_memory(stream, destination, source, size, mode); });
}

}  // namespace

extern "C" {

CUresult cuMemcpyHtoD(CUdeviceptr destination, const void* source, std::size_t size) {
  return invoke_driver_stream_api(SIM_DRIVER_CALL(cuMemcpyHtoD_v2, destination, source, size),
                                  nullptr, [&](stream_state& stream) {
                                    copy_memory(stream, to_pointer(destination), source, size,
                                                copy_mode::blocking);
                                  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr destination, const void* source, std::size_t size,
                           CUstream handle) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemcpyHtoDAsync_v2, destination, source, size, handle), handle,
      [&](stream_state& stream) {
        copy_memory(stream, to_pointer(destination), source, size, copy_mode::async);
      });
}

CUresult cuMemcpyDtoH(void* destination, CUdeviceptr source, std::size_t size) {
  return invoke_driver_stream_api(SIM_DRIVER_CALL(cuMemcpyDtoH_v2, destination, source, size),
                                  nullptr, [&](stream_state& stream) {
                                    copy_memory(stream, destination, to_pointer(source), size,
                                                copy_mode::blocking);
                                  });
}

CUresult cuMemcpyDtoHAsync(void* destination, CUdeviceptr source, std::size_t size,
                           CUstream handle) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemcpyDtoHAsync_v2, destination, source, size, handle), handle,
      [&](stream_state& stream) {
        copy_memory(stream, destination, to_pointer(source), size, copy_mode::async);
      });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr destination, CUdeviceptr source, std::size_t size,
                           CUstream handle) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemcpyDtoDAsync_v2, destination, source, size, handle), handle,
      [&](stream_state& stream) {
        copy_memory(stream, to_pointer(destination), to_pointer(source), size, copy_mode::async);
      });
}

CUresult cuMemsetD8(CUdeviceptr destination, unsigned char value, std::size_t count) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemsetD8_v2, destination, value, count), nullptr,
      [&](stream_state& stream) { fill_memory(stream, to_pointer(destination), value, count); });
}

CUresult cuMemsetD8Async(CUdeviceptr destination, unsigned char value, std::size_t count,
                         CUstream handle) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemsetD8Async, destination, value, count, handle), handle,
      [&](stream_state& stream) { fill_memory(stream, to_pointer(destination), value, count); });
}

CUresult cuMemsetD32Async(CUdeviceptr destination, unsigned value, std::size_t count,
                          CUstream handle) {
  return invoke_driver_stream_api(
      SIM_DRIVER_CALL(cuMemsetD32Async, destination, value, count, handle), handle,
      [&](stream_state& stream) { fill_memory(stream, to_pointer(destination), value, count); });
}

cudaError_t cudaMemcpy(void* destination, const void* source, std::size_t size,
                       cudaMemcpyKind kind) {
  return invoke_runtime_api(__func__, [&] {
    copy_in_runtime(nullptr, destination, source, size, kind, copy_mode::blocking);
  });
}

cudaError_t cudaMemcpy_ptds(void* destination, const void* source, std::size_t size,
                            cudaMemcpyKind kind) {
  return invoke_runtime_api(__func__, [&] {
    copy_in_runtime(cudaStreamPerThread, destination, source, size, kind, copy_mode::blocking);
  });
}

cudaError_t cudaMemcpyAsync(void* destination, const void* source, std::size_t size,
                            cudaMemcpyKind kind, cudaStream_t handle) {
  return invoke_runtime_api(__func__, [&] {
    copy_in_runtime(handle, destination, source, size, kind, copy_mode::async);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* destination, int /*destination_device*/, const void* source,
                                int /*source_device*/, std::size_t size, cudaStream_t handle) {
  return invoke_runtime_api(__func__, [&] {
    copy_in_runtime(handle, destination, source, size, cudaMemcpyDeviceToDevice, copy_mode::async);
  });
}

cudaError_t cudaMemset(void* destination, int value, std::size_t size) {
  const unsigned char byte = get_low_byte(value);
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuMemsetD8_v2, to_address(destination), byte, size), nullptr,
      [&](stream_state& stream) { fill_memory(stream, destination, byte, size); });
}

cudaError_t cudaMemset_ptds(void* destination, int value, std::size_t size) {
  const unsigned char byte = get_low_byte(value);
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuMemsetD8_v2_ptds, to_address(destination), byte, size),
      cudaStreamPerThread,
      [&](stream_state& stream) { fill_memory(stream, destination, byte, size); });
}

cudaError_t cudaMemsetAsync(void* destination, int value, std::size_t size, cudaStream_t handle) {
  const unsigned char byte = get_low_byte(value);
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuMemsetD8Async, to_address(destination), byte, size, handle),
      handle, [&](stream_state& stream) { fill_memory(stream, destination, byte, size); });
}

#if CUDA_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void* pointer, std::size_t size,
                                 cudaMemLocation /*location*/, unsigned /*flags*/,
                                 cudaStream_t handle) {
#else
cudaError_t cudaMemPrefetchAsync(const void* pointer, std::size_t size, int /*device*/,
                                 cudaStream_t handle) {
#endif
  return invoke_runtime_stream_api(
      __func__, SIM_DRIVER_CALL(cuMemPrefetchAsync_v2, to_address(pointer), size, {}, 0, handle),
      handle, [&](stream_state& stream) { prefetch_memory(stream, pointer, size); });
}

}  // extern "C"
}  // namespace sim::detail
