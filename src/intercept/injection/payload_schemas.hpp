// The schemas of NVTX's payload extension, as far as they locate a range's message. Thread-safe.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "intercept/injection/nvtx_ranges.hpp"
#include "intercept/injection/payload_abi.hpp"

namespace gputime::intercept::injection {

/// These return the ID of the new type, which is valid in `domain`.
std::uint64_t register_schema(domain_name domain, const payload_abi::schema_attributes& schema);
std::uint64_t register_enum(domain_name domain, const payload_abi::enum_attributes& enumeration);

/// @return The first entry of `blobs` that is flagged as the message, or else the first blob that
/// is a string, as UTF-8. Empty if there is none, or its position is unknown.
std::string read_payload_message(domain_name domain, std::span<const payload_abi::blob> blobs);

}  // namespace gputime::intercept::injection
