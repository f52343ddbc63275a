// Declarations that the documentation's C code blocks assume.
#include <cuda_runtime_api.h>

extern cudaStream_t stream;
void launch_step(cudaStream_t);
