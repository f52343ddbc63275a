// Number formatting for findings and reports. No result depends on the locale.
#pragma once

#include <gputime/duration.hpp>

#include <cstdint>
#include <string>

namespace gputime::support {

/// @return `count` with its digits grouped, such as "1,000".
std::string format_count(std::uint64_t count);

/// @return As `format_count`, but "1.23e+09" from 10⁹ upwards, to keep a table column narrow.
std::string format_call_count(std::uint64_t call_count);

/// @return `fraction` as a percentage, such as "12.5%" for 0.125.
std::string format_percent(double fraction);

/// @return `time` with its unit, prefixed with "≤" if `is_upper_bound`.
std::string format_time(duration time, bool is_upper_bound);

/// @return `byte_count` with a decimal unit, as for bandwidths, such as "4.19 MB".
std::string format_bytes(std::uint64_t byte_count);

/// @return `value` divided by 10⁹, with at least three significant digits.
std::string format_billions(double value);

}  // namespace gputime::support
