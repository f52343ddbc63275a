// A region whose operations are not observed covers the stream that it names. Only the legacy
// stream waits for the copies on `other_stream`, so the time identifies which default stream that
// is.
#include <gputime/gputime.h>

#include <cuda_runtime_api.h>

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define DEFAULT_STREAM cudaStreamPerThread
#else
#define DEFAULT_STREAM cudaStreamLegacy
#endif

// Bypasses the linker wrappers, as a call from a shared library does.
cudaError_t copy_unobserved(void* destination, const void* source, size_t bytes,
                            enum cudaMemcpyKind kind,
                            cudaStream_t stream) __asm__("__real_cudaMemcpyAsync");

int main() {
  const size_t copy_bytes = 25000000;  // One copy takes 1 ms on the simulated bus.
  void* host_memory = nullptr;
  void* device_memory = nullptr;
  cudaStream_t other_stream = nullptr;
  if (gputime_prewarm_current_device() || cudaMallocHost(&host_memory, copy_bytes) ||
      cudaMalloc(&device_memory, copy_bytes) || cudaStreamCreate(&other_stream)) {
    return 1;
  }
  copy_unobserved(device_memory, host_memory, copy_bytes, cudaMemcpyHostToDevice, DEFAULT_STREAM);
  if (gputime_begin("probe", nullptr)) return 1;
  copy_unobserved(device_memory, host_memory, copy_bytes, cudaMemcpyHostToDevice, DEFAULT_STREAM);
  for (int i = 0; i < 4; ++i) {
    copy_unobserved(device_memory, host_memory, copy_bytes, cudaMemcpyHostToDevice, other_stream);
  }
  return gputime_end("probe") || cudaDeviceSynchronize();
}
