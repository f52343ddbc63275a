// Test kernels. The simulator emulates them by the substrings "spin" and "fault" in their names.
// Each translation unit gets its own copies, which CUDA loads lazily.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>

namespace test {
namespace {

__global__ void spin_kernel(long long nanoseconds) {
  long long start = 0;
  long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {  // NOLINT(bugprone-infinite-loop): the asm writes `now`.
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

__global__ void fault_kernel(int* invalid_pointer) { *invalid_pointer = 1; }

/// Launches a kernel that spins for `duration` by %globaltimer. It lasts 0.5 to 1 µs longer.
[[maybe_unused]] void launch_spin(std::chrono::nanoseconds duration,
                                  cudaStream_t stream = nullptr) {
  spin_kernel<<<1, 1, 0, stream>>>(duration.count());
}

/// Likewise, as a programmatic dependent launch.
[[maybe_unused]] void launch_dependent_spin(std::chrono::nanoseconds duration,
                                            cudaStream_t stream) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 1, 0, stream, &attribute, 1};
  cudaLaunchKernelEx(&config, spin_kernel, duration.count());
}

/// Launches a kernel that writes through a null pointer.
[[maybe_unused]] void launch_faulting_kernel(cudaStream_t stream = nullptr) {
  fault_kernel<<<1, 1, 0, stream>>>(nullptr);
}

/// Launches a kernel with too many threads per block, and leaves the resulting error pending.
[[maybe_unused]] void launch_invalid_kernel(cudaStream_t stream = nullptr) {
  spin_kernel<<<1, 4096, 0, stream>>>(0);
}

}  // namespace
}  // namespace test
