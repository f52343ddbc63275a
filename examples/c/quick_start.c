// Times a host-to-device copy and a device-to-device copy, from C.
#include <gputime/gputime.h>

#include <cuda_runtime_api.h>

#include <stdio.h>
#include <stdlib.h>

static void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  exit(EXIT_FAILURE);
}

int main(void) {
  // On failure, prewarming prints the reason.
  if (gputime_prewarm_current_device() != gputime_ok) return EXIT_FAILURE;

  const size_t byte_count = (size_t)1 << 27;
  void* host_buffer = NULL;
  void* source = NULL;
  void* destination = NULL;
  cudaStream_t stream = NULL;
  gputime_begin_host("allocate");
  check_cuda(cudaMallocHost(&host_buffer, byte_count));
  check_cuda(cudaMalloc(&source, byte_count));
  check_cuda(cudaMalloc(&destination, byte_count));
  check_cuda(cudaStreamCreate(&stream));
  gputime_end("allocate");

  for (int step = 0; step < 20; ++step) {
    gputime_begin("upload", stream);
    check_cuda(cudaMemcpyAsync(source, host_buffer, byte_count, cudaMemcpyHostToDevice, stream));
    gputime_end("upload");

    gputime_begin("copy", stream);
    gputime_bytes(2.0 * (double)byte_count);  // Each byte is read once and written once.
    check_cuda(cudaMemcpyAsync(destination, source, byte_count, cudaMemcpyDeviceToDevice, stream));
    gputime_end("copy");
  }
  check_cuda(cudaStreamSynchronize(stream));
  check_cuda(cudaFree(destination));
  check_cuda(cudaFree(source));
  check_cuda(cudaFreeHost(host_buffer));
  return EXIT_SUCCESS;
}  // The report is printed to stderr at exit.
