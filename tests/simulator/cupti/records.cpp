// Activity records, in the newest layouts that the CUPTI headers define.
#include <cupti_version.h>

#include <new>

#include "activity.hpp"

namespace sim::detail {
namespace {

#if CUPTI_API_VERSION >= 130'000
using kernel_record = CUpti_ActivityKernel10;
using copy_record = CUpti_ActivityMemcpy6;
#else
using kernel_record = CUpti_ActivityKernel9;
using copy_record = CUpti_ActivityMemcpy5;
#endif
using memset_record = CUpti_ActivityMemset4;

std::uint8_t to_cupti_memory_kind(memory_kind kind) {
  if (kind == memory_kind::device) return CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  return kind == memory_kind::pageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE
                                       : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

std::uint8_t get_cupti_copy_kind(const work_description& description) {
  const bool to_device = description.destination == memory_kind::device;
  if (description.source == memory_kind::device) {
    return to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  }
  return to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
}

void fill_record(kernel_record& record, const work_description& description) {
  record.name = description.kernel_name.data();
  record.gridX = static_cast<std::int32_t>(description.grid.x);
  record.gridY = static_cast<std::int32_t>(description.grid.y);
  record.gridZ = static_cast<std::int32_t>(description.grid.z);
  record.blockX = static_cast<std::int32_t>(description.block.x);
  record.blockY = static_cast<std::int32_t>(description.block.y);
  record.blockZ = static_cast<std::int32_t>(description.block.z);
}

void fill_record(copy_record& record, const work_description& description) {
  record.bytes = description.bytes;
  record.srcKind = to_cupti_memory_kind(description.source);
  record.dstKind = to_cupti_memory_kind(description.destination);
  record.copyKind = get_cupti_copy_kind(description);
}

void fill_record(memset_record& record, const work_description& description) {
  record.bytes = description.bytes;
}

}  // namespace

CUpti_ActivityKind get_activity_kind(const traced_operation& operation) {
  if (operation.description.kind == work_description::type::kernel) {
    return CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
  return operation.description.kind == work_description::type::copy ? CUPTI_ACTIVITY_KIND_MEMCPY
                                                                    : CUPTI_ACTIVITY_KIND_MEMSET;
}

std::size_t get_record_size(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return sizeof(kernel_record);
  return kind == CUPTI_ACTIVITY_KIND_MEMCPY ? sizeof(copy_record) : sizeof(memset_record);
}

void write_record(std::uint8_t* destination, const traced_operation& operation, std::uint64_t start,
                  std::uint64_t end) {
  const auto initialize_record = [&](auto* record) {
    record->kind = get_activity_kind(operation);
    record->start = start;
    record->end = end;
    record->deviceId = static_cast<std::uint32_t>(operation.device);
    record->contextId = static_cast<std::uint32_t>(operation.context_id);
    record->streamId = operation.stream_id;
    record->correlationId = operation.correlation_id;
    fill_record(*record, operation.description);
  };
  switch (operation.description.kind) {
    case work_description::type::kernel:
      return initialize_record(new (destination) kernel_record{});
    case work_description::type::copy:
      return initialize_record(new (destination) copy_record{});
    case work_description::type::memset:
      return initialize_record(new (destination) memset_record{});
  }
}

extern "C" CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used_size,
                                                  CUpti_Activity** record) {
  std::uint8_t* const next = *record == nullptr ? buffer
                                                : reinterpret_cast<std::uint8_t*>(*record) +
                                                      get_record_size((*record)->kind);
  if (next >= buffer + used_size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

}  // namespace sim::detail
