// Addresses and the kinds of memory.
#pragma once

#include <cuda.h>

#include "objects.hpp"

namespace sim::detail {

inline void* to_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
inline CUdeviceptr to_address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

/// Returns the kind of the allocation that contains `pointer`, or `pageable` if there is none.
memory_kind get_memory_kind(const void* pointer);

}  // namespace sim::detail
