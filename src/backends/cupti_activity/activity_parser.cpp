#include "backends/cupti_activity/activity_parser.hpp"

#include <fmt/format.h>

#include <array>

#include "support/kernel_name.hpp"

namespace gputime::backends::cupti_activity {
namespace {

// The versions of CUDA 12.4. Later ones only add fields at the end.
using kernel_record = CUpti_ActivityKernel9;
using copy_record = CUpti_ActivityMemcpy5;
using peer_copy_record = CUpti_ActivityMemcpyPtoP4;
using memset_record = CUpti_ActivityMemset4;

template <class Record>
activity parse_common_fields(const Record& record, operation_kind kind) {
  const auto to_host_time = [](std::uint64_t nanoseconds) {
    return detail::host_time{duration{static_cast<double>(nanoseconds)}};
  };
  activity result;
  result.correlation_id = record.correlationId;
  result.device = static_cast<int>(record.deviceId);
  result.stream_id = record.streamId;
  result.kind = kind;
  result.has_timestamps = record.start != 0 && record.end >= record.start;
  result.start_time = to_host_time(record.start);
  result.end_time = to_host_time(record.end);
  return result;
}

std::array<std::uint32_t, 3> make_dimensions(std::int32_t x, std::int32_t y, std::int32_t z) {
  return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
          static_cast<std::uint32_t>(z)};
}

const char* get_memory_kind_name(std::uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
      return "pageable host";
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
      return "pinned host";
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
      return "device";
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
      return "array";
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
      return "managed";
    default:
      return "unknown";
  }
}

/// The kernels of prewarming, `measure` and graph timestamps.
bool is_internal_kernel(std::string_view name) {
  return name.starts_with("gputime_") || name.starts_with("gputime::detail::");
}

}  // namespace

const std::string* activity_parser::get_kernel_name(const char* symbol) {
  if (const auto entry = kernel_names_.find(symbol); entry != kernel_names_.end()) {
    return entry->second;
  }
  if (kernel_names_.size() >= core::max_kernel_names) {
    limits_.mark_exceeded(limit::operations);
    return intern_name("(other kernels)");
  }
  std::string name = support::demangle_kernel_name(symbol);
  return kernel_names_[*intern_name(symbol)] =
             is_internal_kernel(name) ? nullptr : intern_name(std::move(name));
}

const std::string* activity_parser::get_copy_name(std::uint8_t source_kind,
                                                  std::uint8_t destination_kind,
                                                  bool is_peer_copy) {
  const std::string*& name =
      copy_names_[(is_peer_copy ? 1U << 16U : 0) + 256U * source_kind + destination_kind];
  if (name == nullptr) {
    name = intern_name(fmt::format("copy {} to {}{}", get_memory_kind_name(source_kind),
                                   is_peer_copy ? "peer " : "",
                                   get_memory_kind_name(destination_kind)));
  }
  return name;
}

std::optional<activity> activity_parser::parse_record(const CUpti_Activity& record) {
  const auto parse_copy = [this](const auto& copy) {
    activity result = parse_common_fields(copy, operation_kind::copy);
    result.name =
        get_copy_name(copy.srcKind, copy.dstKind, copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
    result.bytes = copy.bytes;
    return result;
  };
  const void* const address = &record;
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = *static_cast<const kernel_record*>(address);
      activity result = parse_common_fields(kernel, operation_kind::kernel);
      result.name = get_kernel_name(kernel.name != nullptr ? kernel.name : "(unnamed kernel)");
      result.shape = {make_dimensions(kernel.gridX, kernel.gridY, kernel.gridZ),
                      make_dimensions(kernel.blockX, kernel.blockY, kernel.blockZ)};
      return result;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return parse_copy(*static_cast<const copy_record*>(address));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return parse_copy(*static_cast<const peer_copy_record*>(address));
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = *static_cast<const memset_record*>(address);
      activity result = parse_common_fields(fill, operation_kind::memset);
      result.name = intern_name("memset");
      result.bytes = fill.bytes;
      return result;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace gputime::backends::cupti_activity
