// The kernel launches of the benchmarks, which therefore need no CUDA compiler themselves. A
// function with no `stream` parameter uses the main stream.
#pragma once

#include <harness/gpu.hpp>

#include <chrono>

namespace bench {

/// Launches a kernel that spins for `duration`, measured by the GPU's global timer.
void launch_spin(std::chrono::nanoseconds duration, unsigned block_count = 1,
                 unsigned threads_per_block = 1);

void launch_spin_on(cudaStream_t stream, std::chrono::nanoseconds duration);

/// Launches a kernel that occupies the stream for `duration`, so that later work queues behind it.
void block_stream(std::chrono::nanoseconds duration);

/// A substring of the name of that kernel in a trace.
inline constexpr const char* blocking_kernel_name = "blocking_kernel";

/// Returns whether the kernels were built for a GPU with programmatic dependent launch.
bool supports_dependent_launch();

/// Launches a kernel that spins for `prologue` while its predecessor runs, then for `body` alone.
void launch_dependent_spin(cudaStream_t stream, std::chrono::nanoseconds prologue,
                           std::chrono::nanoseconds body);

void launch_empty(cudaStream_t stream);
void launch_axpy(const float* x, float* y, unsigned count);
void launch_large_arguments(float* output);
void launch_large_shared_memory(float* output);
void launch_thrust_transform(const float* x, float* y, unsigned count);

}  // namespace bench
