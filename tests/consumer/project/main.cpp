// Uses the installed library, and fails unless the link routed cudaDeviceReset through it.
#include <gputime/profile.hpp>
#include <gputime/region.hpp>

#include <cuda_runtime_api.h>

#include <iostream>

// Weak, so that these references do not make the linker include the wrappers.
extern "C" __attribute__((weak)) cudaError_t __wrap_cudaDeviceReset();
extern "C" __attribute__((weak)) cudaError_t __wrap_cudaStreamDestroy(cudaStream_t);

int main() {
  {
    GPUTIME_HOST_REGION("consumer");
  }
  const gputime::profile profile = gputime::snapshot();
  if (profile.regions.size() != 1 || profile.regions[0].calls != 1) {
    std::cerr << "the region was not recorded\n";
    return 1;
  }
  // Volatile, because the compiler assumes that two functions have different addresses.
  cudaError_t (*volatile reset)() = cudaDeviceReset;
  cudaError_t (*volatile destroy)(cudaStream_t) = cudaStreamDestroy;
  if (reset != __wrap_cudaDeviceReset || destroy != __wrap_cudaStreamDestroy) {
    std::cerr << "cudaDeviceReset or cudaStreamDestroy is not wrapped\n";
    return 1;
  }
  // With no GPU this is the runtime's own error, which shows that the wrapper called it.
  int device_count = 0;
  const cudaError_t expected = cudaGetDeviceCount(&device_count);
  if (reset() != expected) {
    std::cerr << "the wrapper did not return the runtime's status\n";
    return 1;
  }
}
