// Reads a string from a blob of NVTX's payload extension.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "intercept/injection/payload_abi.hpp"
#include "intercept/injection/range_label.hpp"

namespace gputime::intercept::injection {

struct byte_range {
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct string_field {
  std::uint64_t type = 0;
  std::size_t offset = 0;
  bool is_pointer = false;                      ///< The blob holds the string's address.
  std::size_t max_length = SIZE_MAX;            ///< In code units. A null one also ends the string.
  std::optional<byte_range> length_position{};  ///< Of an integer that replaces `max_length`.
};

inline bool is_character_string(std::uint64_t type) {
  return type >= payload_abi::narrow_string_type && type <= payload_abi::utf32_string_type;
}

/// @return The little-endian integer at `position`; 0 if that is not within `blob`.
inline std::uint64_t read_blob_integer(const payload_abi::blob& blob, byte_range position) {
  std::uint64_t value = 0;
  if (blob.data != nullptr && position.size <= sizeof value && position.offset <= blob.size &&
      position.size <= blob.size - position.offset) {
    std::memcpy(&value, static_cast<const char*>(blob.data) + position.offset, position.size);
  }
  return value;
}

/// @return The string as UTF-8, truncated at the end of `blob` if it is embedded. Empty if `field`
/// does not have a string type.
inline std::string read_string_field(payload_abi::blob blob, string_field field) {
  if (field.length_position) field.max_length = read_blob_integer(blob, *field.length_position);
  const auto read_pointer = [&] {
    return reinterpret_cast<const void*>(read_blob_integer(blob, {field.offset, sizeof(void*)}));
  };
  if (field.is_pointer) {
    blob = {blob.schema_id, SIZE_MAX, read_pointer()};
    field.offset = 0;
  }
  if (field.type == payload_abi::registered_string_type) {
    const auto* const interned_text = static_cast<const std::string*>(read_pointer());
    return interned_text != nullptr ? *interned_text : "";
  }
  if (!is_character_string(field.type)) return {};

  const std::size_t unit_size = payload_abi::get_predefined_size(field.type);
  std::string narrow_text;
  std::wstring wide_text;
  for (std::size_t index = 0; index < field.max_length; ++index) {
    const std::uint64_t unit =
        read_blob_integer(blob, {field.offset + index * unit_size, unit_size});
    if (unit == 0) break;
    const auto wide_unit = static_cast<wchar_t>(unit);
    if (unit_size == 1) {
      narrow_text += static_cast<char>(unit);
    } else if (unit >> 10U == 0x37 && !wide_text.empty() && wide_text.back() / 0x400 == 0x36) {
      // A UTF-16 surrogate pair.
      wide_text.back() =
          static_cast<wchar_t>(0x10000 + wide_text.back() % 0x400 * 0x400 + wide_unit % 0x400);
    } else {
      wide_text += wide_unit;
    }
  }
  return unit_size == 1 ? narrow_text : to_utf8(wide_text);
}

}  // namespace gputime::intercept::injection
