// A program that does not use gputime. `launches COUNT` launches COUNT empty kernels, each in an
// NVTX range.
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

__global__ void empty_kernel() {}

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  for (long remaining = std::strtol(argv[1], nullptr, 10); remaining > 0; --remaining) {
    nvtxRangePushA("launch");
    empty_kernel<<<1, 1>>>();
    nvtxRangePop();
  }
  const bool succeeded =
      cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
