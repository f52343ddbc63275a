#include "intercept/injection/payload_schemas.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "intercept/injection/payload_string.hpp"
#include "support/append_only_list.hpp"

namespace gputime::intercept::injection {
namespace {

/// Bounds memory in a program that registers a schema for every range.
constexpr std::uint64_t max_registered_types = 4'096;

struct type_layout {
  std::size_t size = 0;       ///< 0 if it is variable or unknown.
  std::size_t alignment = 0;  ///< 0 if it is unknown.
};

struct registered_type {
  domain_name domain;
  std::uint64_t id;
  type_layout layout;
  std::optional<string_field> message;
};

// Never destroyed, and has no lock for fork() to inherit.
support::append_only_list<registered_type>& get_registered_types() {
  static auto* const types = new support::append_only_list<registered_type>;
  return *types;
}

const registered_type* find_registered_type(domain_name domain, std::uint64_t id) {
  for (const registered_type& type : get_registered_types()) {
    if (type.domain == domain && type.id == id) return &type;
  }
  return nullptr;
}

/// Generates the ID if `type` has none.
std::uint64_t add_registered_type(registered_type type) {
  static std::atomic<std::uint64_t> type_count{0};
  const std::uint64_t index = type_count++;
  if (type.id == 0) type.id = payload_abi::first_generated_id + index;
  if (index < max_registered_types) get_registered_types().emplace(type);
  return type.id;
}

/// A string with no flags and no length is a `char*`, since a static schema cannot embed it.
bool is_pointer_entry(const payload_abi::schema_entry& entry, bool is_static_schema) {
  return (entry.flags & payload_abi::pointer_flag) != 0 ||
         (is_static_schema && is_character_string(entry.type) &&
          (entry.flags & payload_abi::array_kind_mask) == 0 && entry.length_or_index == 0);
}

type_layout get_entry_layout(domain_name domain, const payload_abi::schema_entry& entry,
                             bool is_static_schema) {
  if ((entry.flags & payload_abi::relative_offset_flags) != 0) return {};
  if (is_pointer_entry(entry, is_static_schema)) return {sizeof(void*), alignof(void*)};
  const std::size_t predefined_size = payload_abi::get_predefined_size(entry.type);
  type_layout layout{predefined_size, predefined_size};
  if (const registered_type* type = find_registered_type(domain, entry.type)) layout = type->layout;

  const std::uint64_t array_kind = entry.flags & payload_abi::array_kind_mask;
  if (array_kind == payload_abi::fixed_size_array ||
      (array_kind == 0 && is_character_string(entry.type))) {
    layout.size *= entry.length_or_index;
  } else if (array_kind != 0) {
    layout.size = 0;
  }
  return layout;
}

std::size_t align_offset(std::size_t offset, std::size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

/// @param positions Those of `entries`; empty where it is unknown.
std::optional<string_field> find_message_field(std::span<const payload_abi::schema_entry> entries,
                                               std::span<const std::optional<byte_range>> positions,
                                               bool is_static_schema) {
  const auto entry = std::ranges::find_if(entries, [](const payload_abi::schema_entry& candidate) {
    return (candidate.flags & payload_abi::role_mask) == payload_abi::message_role;
  });
  if (entry == entries.end() || (entry->flags & payload_abi::relative_offset_flags) != 0) return {};
  const std::optional<byte_range> position =
      positions[static_cast<std::size_t>(entry - entries.begin())];
  if (!position) return {};

  string_field field{entry->type, position->offset, is_pointer_entry(*entry, is_static_schema)};
  const std::uint64_t array_kind = entry->flags & payload_abi::array_kind_mask;
  if (array_kind == payload_abi::length_index_array) {
    if (entry->length_or_index >= entries.size()) return {};
    field.length_position = positions[entry->length_or_index];
    if (!field.length_position) return {};
  } else if (array_kind > payload_abi::length_index_array) {
    return {};
  } else if (entry->length_or_index > 0) {
    field.max_length = entry->length_or_index;
  }
  return field;
}

}  // namespace

std::uint64_t register_schema(domain_name domain, const payload_abi::schema_attributes& schema) {
  const auto get_optional_field = [&schema](std::uint64_t bit, const auto& value) {
    return (schema.field_mask & bit) != 0 ? value : 0;
  };
  using attributes = payload_abi::schema_attributes;
  registered_type type{domain, get_optional_field(attributes::id_bit, schema.id), {}, {}};
  const bool is_static = schema.type == payload_abi::static_schema;
  if (schema.entries == nullptr || (!is_static && schema.type != payload_abi::dynamic_schema)) {
    return add_registered_type(type);
  }

  const std::span entries{schema.entries, schema.entry_count};
  const std::size_t pack_alignment =
      get_optional_field(attributes::alignment_bit, schema.pack_alignment);
  std::vector<std::optional<byte_range>> positions;
  std::optional<std::size_t> end_offset = 0;
  std::size_t max_alignment = 1;
  for (const payload_abi::schema_entry& entry : entries) {
    type_layout layout = get_entry_layout(domain, entry, is_static);
    if (pack_alignment > 0) layout.alignment = std::min(layout.alignment, pack_alignment);
    max_alignment = std::max(max_alignment, layout.alignment);
    std::optional<byte_range>& position = positions.emplace_back();
    if (entry.offset > 0) {
      position = {entry.offset, layout.size};
    } else if (end_offset && layout.alignment > 0 && entries.front().offset == 0) {
      // If the first entry is elsewhere, this one's offset of 0 may be explicit.
      position = {align_offset(*end_offset, layout.alignment), layout.size};
    }
    end_offset.reset();
    if (position && layout.size > 0) end_offset = position->offset + layout.size;
  }
  if (is_static && end_offset) {
    type.layout = {std::max(align_offset(*end_offset, max_alignment),
                            get_optional_field(attributes::size_bit, schema.static_size)),
                   max_alignment};
  }
  type.message = find_message_field(entries, positions, is_static);
  return add_registered_type(type);
}

std::uint64_t register_enum(domain_name domain, const payload_abi::enum_attributes& enumeration) {
  using attributes = payload_abi::enum_attributes;
  const std::size_t size =
      (enumeration.field_mask & attributes::size_bit) != 0 ? enumeration.size : 0;
  const std::uint64_t id = (enumeration.field_mask & attributes::id_bit) != 0 ? enumeration.id : 0;
  return add_registered_type({domain, id, {size, size}, {}});
}

std::string read_payload_message(domain_name domain, std::span<const payload_abi::blob> blobs) {
  for (const payload_abi::blob& blob : blobs) {
    const registered_type* const type = find_registered_type(domain, blob.schema_id);
    if (type != nullptr && type->message) return read_string_field(blob, *type->message);
  }
  for (const payload_abi::blob& blob : blobs) {
    if (std::string text = read_string_field(blob, {blob.schema_id}); !text.empty()) return text;
  }
  return {};
}

}  // namespace gputime::intercept::injection
