// Heap measurements, for tests of bounded memory use.
#pragma once

#include <cstdint>

namespace test {

/// Returns the number of bytes that the process has allocated and not freed.
std::int64_t get_heap_bytes();

/// Returns how many times the calling thread has called `operator new`.
std::uint64_t get_allocation_count();

}  // namespace test
