#pragma once

#include <cstdint>
#include <string>

namespace bench {

/// Makes `million_calls` million region calls without reading the profile, and reports the growth
/// of resident memory after the first 1% of them.
void benchmark_memory_growth(const std::string& label, std::uint64_t million_calls);

}  // namespace bench
