// The binary interface of NVTX's payload extension, with the compatibility IDs 0x0103 and 0x0104.
// It is declared here because older Toolkits lack nvToolsExtPayload.h, while the profiled program
// may have its own copy.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gputime::intercept::injection::payload_abi {

inline constexpr std::uint16_t module_id = 2;
inline constexpr std::uint16_t min_compatibility_id = 0x0103;
inline constexpr std::uint16_t max_compatibility_id = 0x01ff;

/// The `payloadType` of event attributes whose payload is the address of `reserved0` blobs.
inline constexpr auto extended_payload_type = static_cast<std::int32_t>(0xdfbd0009);

/// NVTX3EXT_CBID_*.
enum class function_id : std::uint8_t {
  register_schema = 0,
  register_enum = 1,
  push_range = 3,
  pop_range = 4,
  start_range = 5,
  end_range = 6,
  is_domain_enabled = 7,
};

struct module_segment {  // nvtxExtModuleSegment_t
  std::size_t id;
  std::size_t slot_count;
  std::intptr_t* slots;
};

struct module_info {  // The first members of nvtxExtModuleInfo_t.
  std::uint16_t nvtx_version, struct_size, id, compatibility_id;
  std::size_t segment_count;
  module_segment* segments;
};

struct blob {  // nvtxPayloadData_t
  std::uint64_t schema_id;
  std::size_t size;  ///< SIZE_MAX if unknown.
  const void* data;
};

// NVTX_PAYLOAD_ENTRY_FLAG_*.
inline constexpr std::uint64_t pointer_flag = 1U << 1U;
inline constexpr std::uint64_t relative_offset_flags = 3U << 2U;
inline constexpr std::uint64_t array_kind_mask = 7U << 4U;
inline constexpr std::uint64_t fixed_size_array = 1U << 4U;
inline constexpr std::uint64_t zero_terminated_array = 2U << 4U;
inline constexpr std::uint64_t length_index_array = 3U << 4U;
inline constexpr std::uint64_t role_mask = 3U << 10U;
inline constexpr std::uint64_t message_role = 1U << 10U;

// NVTX_PAYLOAD_ENTRY_TYPE_*.
inline constexpr std::uint64_t narrow_string_type = 75;
inline constexpr std::uint64_t utf32_string_type = 78;
inline constexpr std::uint64_t registered_string_type = 80;

/// @return The size, which is also the alignment, of a predefined entry `type` on 64-bit Linux; for
/// a string type, that of a code unit. 0 for any other `type`.
constexpr std::size_t get_predefined_size(std::uint64_t type) {
  // clang-format off
  switch (type) {
    case 1: case 2: case 11: case 12: case 25: case 32: case 75: case 76:
      return 1;
    case 3: case 4: case 13: case 14: case 26: case 42: case 50: case 77:
      return 2;
    case 5: case 6: case 15: case 16: case 19: case 24: case 27: case 43: case 52: case 68: case 69:
    case 71: case 73: case 78:
      return 4;
    case 7: case 8: case 9: case 10: case 17: case 18: case 20: case 22: case 23: case 44: case 70:
    case 72: case 74: case 80:
      return 8;
    case 21: case 33: case 34: case 45:
      return 16;
    default:
      return 0;
  }
  // clang-format on
}

struct schema_entry {  // nvtxPayloadSchemaEntry_t
  std::uint64_t flags, type;
  const char* name;
  const char* description;
  std::uint64_t length_or_index;
  std::uint64_t offset;  ///< 0 if it follows from the previous entry.
  const void* semantics;
  const void* reserved;
};

inline constexpr std::uint64_t static_schema = 1;
inline constexpr std::uint64_t dynamic_schema = 2;
inline constexpr std::uint64_t first_generated_id = std::uint64_t{1} << 32U;

struct schema_attributes {  // nvtxPayloadSchemaAttr_t
  static constexpr std::uint64_t size_bit = 1U << 6U, alignment_bit = 1U << 7U, id_bit = 1U << 8U;

  std::uint64_t field_mask;
  const char* name;
  std::uint64_t type, flags;
  const schema_entry* entries;
  std::size_t entry_count, static_size, pack_alignment;
  std::uint64_t id;
};

struct enum_attributes {  // nvtxPayloadEnumAttr_t
  static constexpr std::uint64_t size_bit = 1U << 4U, id_bit = 1U << 5U;

  std::uint64_t field_mask;
  const char* name;
  const void* entries;
  std::size_t entry_count, size;
  std::uint64_t id;
};

}  // namespace gputime::intercept::injection::payload_abi
