// The describers of CUDA's copy functions. See `describe_call`.
#pragma once

#include <cuda.h>
#include <driver_types.h>

#include <cstddef>
#include <cstdint>

#include "intercept/calls/call_description.hpp"

namespace gputime::intercept::calls {

using detail::copy_endpoint;

constexpr std::size_t unknown_byte_count = SIZE_MAX;

/// A CUDA array or a symbol: device memory whose address the call does not give.
constexpr copy_endpoint opaque_endpoint{.address = nullptr, .is_device = true};

inline observed_call make_copy(copy_endpoint destination, copy_endpoint source,
                               std::size_t byte_count) {
  return {.kind = call_kind::copy,
          .destination = destination,
          .source = source,
          .byte_count = byte_count};
}

inline copy_endpoint make_destination(const void* address, cudaMemcpyKind kind) {
  return {address, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice};
}

inline copy_endpoint make_source(const void* address, cudaMemcpyKind kind) {
  return {address, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice};
}

/// For the driver functions whose parameter types distinguish host memory from device memory.
inline copy_endpoint make_endpoint(const void* address) { return {address, false}; }
inline copy_endpoint make_endpoint(CUdeviceptr address) { return {to_address(address), true}; }

inline copy_endpoint make_endpoint(CUmemorytype type, const void* host, CUdeviceptr device) {
  if (type == CU_MEMORYTYPE_ARRAY) return opaque_endpoint;
  if (type == CU_MEMORYTYPE_HOST) return make_endpoint(host);
  return {to_address(device), type == CU_MEMORYTYPE_DEVICE};
}

// A trailing `auto...` is the stream of the `Async` form. Parameters that are not named are
// offsets, pitches, or handles of arrays, symbols, devices and contexts.
namespace describers {

using std::size_t;

constexpr auto copy_batch = [](auto...) { return make_copy({}, {}, unknown_byte_count); };

constexpr auto peer_copy = [](auto destination, auto, auto source, auto, size_t size, auto...) {
  return make_copy({to_address(destination), true}, {to_address(source), true}, size);
};

// The runtime's functions.

constexpr auto copy = [](void* destination, const void* source, size_t size, cudaMemcpyKind kind,
                         auto...) {
  return make_copy(make_destination(destination, kind), make_source(source, kind), size);
};

constexpr auto copy_to_symbol = [](const void*, const void* source, size_t size, size_t,
                                   cudaMemcpyKind kind, auto...) {
  return make_copy(opaque_endpoint, make_source(source, kind), size);
};

constexpr auto copy_from_symbol = [](void* destination, const void*, size_t size, size_t,
                                     cudaMemcpyKind kind, auto...) {
  return make_copy(make_destination(destination, kind), opaque_endpoint, size);
};

constexpr auto copy_to_array = [](cudaArray_t, size_t, size_t, const void* source, size_t size,
                                  cudaMemcpyKind kind, auto...) {
  return make_copy(opaque_endpoint, make_source(source, kind), size);
};

constexpr auto copy_from_array = [](void* destination, cudaArray_const_t, size_t, size_t,
                                    size_t size, cudaMemcpyKind kind, auto...) {
  return make_copy(make_destination(destination, kind), opaque_endpoint, size);
};

constexpr auto copy_between_arrays = [](cudaArray_t, size_t, size_t, cudaArray_const_t, size_t,
                                        size_t, size_t size, cudaMemcpyKind) {
  return make_copy(opaque_endpoint, opaque_endpoint, size);
};

constexpr auto copy_2d = [](void* destination, size_t, const void* source, size_t, size_t width,
                            size_t height, cudaMemcpyKind kind,
                            auto...) { return copy(destination, source, width * height, kind); };

constexpr auto copy_2d_to_array = [](cudaArray_t, size_t, size_t, const void* source, size_t,
                                     size_t width, size_t height, cudaMemcpyKind kind, auto...) {
  return make_copy(opaque_endpoint, make_source(source, kind), width * height);
};

constexpr auto copy_2d_from_array = [](void* destination, size_t, cudaArray_const_t, size_t, size_t,
                                       size_t width, size_t height, cudaMemcpyKind kind, auto...) {
  return make_copy(make_destination(destination, kind), opaque_endpoint, width * height);
};

constexpr auto copy_2d_between_arrays = [](cudaArray_t, size_t, size_t, cudaArray_const_t, size_t,
                                           size_t, size_t width, size_t height, cudaMemcpyKind) {
  return make_copy(opaque_endpoint, opaque_endpoint, width * height);
};

/// Takes `cudaMemcpy3DParms` or `cudaMemcpy3DPeerParms`.
constexpr auto copy_3d = [](const auto* parameters, auto...) {
  if (parameters == nullptr) return make_copy({}, {}, unknown_byte_count);
  cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;
  if constexpr (requires { parameters->kind; }) kind = parameters->kind;
  const bool writes_array = parameters->dstArray != nullptr;
  const bool reads_array = parameters->srcArray != nullptr;
  const auto [width, height, depth] = parameters->extent;
  // With an array, `width` counts elements, whose size only a CUDA call could give.
  return make_copy(writes_array ? opaque_endpoint : make_destination(parameters->dstPtr.ptr, kind),
                   reads_array ? opaque_endpoint : make_source(parameters->srcPtr.ptr, kind),
                   writes_array || reads_array ? unknown_byte_count : width * height * depth);
};

// The driver's functions.

constexpr auto unified_copy = [](CUdeviceptr destination, CUdeviceptr source, size_t size,
                                 auto...) {
  return make_copy({to_address(destination), false}, {to_address(source), false}, size);
};

constexpr auto typed_copy = [](auto destination, auto source, size_t size, auto...) {
  return make_copy(make_endpoint(destination), make_endpoint(source), size);
};

constexpr auto typed_copy_to_array = [](CUarray, size_t, auto source, size_t size, auto...) {
  return make_copy(opaque_endpoint, make_endpoint(source), size);
};

constexpr auto typed_copy_from_array = [](auto destination, CUarray, size_t, size_t size, auto...) {
  return make_copy(make_endpoint(destination), opaque_endpoint, size);
};

constexpr auto typed_copy_between_arrays = [](CUarray, size_t, CUarray, size_t, size_t size) {
  return make_copy(opaque_endpoint, opaque_endpoint, size);
};

/// Takes `CUDA_MEMCPY2D`, `CUDA_MEMCPY3D` or `CUDA_MEMCPY3D_PEER`.
constexpr auto pitched_copy = [](const auto* parameters, auto...) {
  if (parameters == nullptr) return make_copy({}, {}, unknown_byte_count);
  size_t size = parameters->WidthInBytes * parameters->Height;
  if constexpr (requires { parameters->Depth; }) size *= parameters->Depth;
  return make_copy(
      make_endpoint(parameters->dstMemoryType, parameters->dstHost, parameters->dstDevice),
      make_endpoint(parameters->srcMemoryType, parameters->srcHost, parameters->srcDevice), size);
};

}  // namespace describers
}  // namespace gputime::intercept::calls
