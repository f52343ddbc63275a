/* Calls only those CUDA runtime functions that the linker flag wraps. */
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void) {
  const char source = 1;
  char destination = 0;
  const cudaError_t status = cudaMemcpy(&destination, &source, 1, cudaMemcpyHostToHost);
  printf("status %d, copied %d\n", (int)status, destination);
  const cudaError_t invalid_status = cudaMemcpy(&destination, NULL, 1, cudaMemcpyHostToDevice);
  const cudaError_t last_error = cudaGetLastError();
  printf("invalid copy %d, last error %d, reset %d\n", (int)invalid_status, (int)last_error,
         (int)cudaDeviceReset());
  return 0;
}
