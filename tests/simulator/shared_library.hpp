// Stands for a shared library such as cuBLAS: the linker wrappers see none of its CUDA calls, and
// CUPTI sees all of them. Each function throws std::runtime_error if a CUDA call fails.
#pragma once

#include <driver_types.h>

#include "sim.hpp"

#pragma GCC visibility push(default)

namespace sim::shared_library {

/// Launches a kernel that spins for `spin_duration`. The first launch in a context loads it.
/// @return The kernel's execution interval; unspecified if it was captured.
interval launch_spin(duration spin_duration, cudaStream_t stream);

/// Launches that kernel, copies 8 bytes to pageable memory and synchronizes `stream`, as a blocking
/// dot product does.
/// @return The interval from the kernel's start to the copy's end.
interval compute_dot_product(duration spin_duration, cudaStream_t stream);

/// @return A new non-blocking stream.
cudaStream_t create_stream();

void synchronize_stream(cudaStream_t stream);
void destroy_stream(cudaStream_t stream);

}  // namespace sim::shared_library

#pragma GCC visibility pop
