#include "backends/cuda_event/observed_operation.hpp"

#include <gputime/detail/cuda/driver.hpp>

namespace gputime::backends::cuda_event {
namespace {

// Up to these sizes, the driver sends the data with the stream's commands, and uses neither a copy
// engine nor, unless the source is pinned, a kernel.
constexpr std::size_t max_inline_memset_bytes = 4'096;
constexpr std::size_t max_inline_pinned_bytes = 1'024;
constexpr std::size_t max_inline_pageable_bytes = 65'536;

enum class memory_type : std::uint8_t { device, pinned, pageable, unknown };

/// `cuPointerGetAttribute`, the singular form, would fail for pageable memory.
unsigned get_pointer_attribute(const void* address, CUpointer_attribute attribute) {
  static const decltype(&cuPointerGetAttributes) get_attributes =
      detail::driver_symbol{"cuPointerGetAttributes"};
  unsigned result = 0;
  void* value = &result;
  get_attributes(1, &attribute, &value, reinterpret_cast<CUdeviceptr>(address));
  return result;
}

memory_type get_memory_type(const detail::copy_endpoint& endpoint) {
  if (endpoint.is_device) return memory_type::device;
  if (endpoint.address == nullptr) return memory_type::unknown;
  const unsigned type = get_pointer_attribute(endpoint.address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  if (type == 0) return memory_type::pageable;
  return type == CU_MEMORYTYPE_HOST ? memory_type::pinned : memory_type::device;
}

/// Whether a call without `Async` on `endpoint` may do its work before it returns.
bool is_host_accessible(const detail::copy_endpoint& endpoint) {
  return endpoint.address != nullptr &&
         (get_pointer_attribute(endpoint.address, CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0 ||
          get_pointer_attribute(endpoint.address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) ==
              CU_MEMORYTYPE_HOST);
}

/// Follows "API synchronization behavior" in the CUDA Runtime API's documentation.
void classify_copy(const detail::observed_call& call, observed_operation& copy) {
  using enum memory_type;
  const memory_type source = get_memory_type(call.source);
  const memory_type destination = get_memory_type(call.destination);
  const bool may_be_managed =
      !call.is_async && ((source == device && is_host_accessible(call.source)) ||
                         (destination == device && is_host_accessible(call.destination)));
  if (may_be_managed) copy.timing = call_timing::unknown;
  if (may_be_managed || (source == device && destination == device)) return;

  const call_timing pinned_timing =
      call.is_async ? call_timing::asynchronous : call_timing::blocking;
  copy.is_kernel = false;
  if (source == pageable && destination == device) {
    copy.timing = call_timing::staged_upload;
    if (call.byte_count > max_inline_pageable_bytes) copy.engine = gpu_engine::upload;
  } else if (source == pinned && destination == device) {
    copy.timing = pinned_timing;
    copy.is_kernel = call.byte_count <= max_inline_pinned_bytes;
    if (!copy.is_kernel) copy.engine = gpu_engine::upload;
  } else if (source == device && destination != unknown) {
    copy.timing = destination == pinned ? pinned_timing : call_timing::staged_download;
    copy.engine = gpu_engine::download;
  } else {
    copy.timing = call_timing::unknown;
  }
  if (call.byte_count == SIZE_MAX) copy.timing = call_timing::unknown;
}

}  // namespace

observed_operation observed_operation::classify(const detail::observed_call& call) noexcept {
  observed_operation operation;
  operation.kind = call.kind;
  operation.is_async_call = call.is_async;
  operation.byte_count = call.byte_count;
  if (call.kind == detail::call_kind::copy) classify_copy(call, operation);
  if (call.kind == detail::call_kind::prefetch) operation.timing = call_timing::concurrent;
  if (call.kind == detail::call_kind::memset) {
    operation.is_kernel = call.byte_count > max_inline_memset_bytes;
    if (!call.is_async && is_host_accessible(call.destination))
      operation.timing = call_timing::unknown;
  }
  return operation;
}

}  // namespace gputime::backends::cuda_event
