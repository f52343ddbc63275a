#pragma once

#include <cuda_runtime_api.h>

namespace bench {

/// Prewarms the current device. Throws if that fails.
void prewarm_device();

/// Creates a non-blocking stream that is never destroyed.
cudaStream_t create_stream();

/// Returns the stream that the benchmarks share. The first call prewarms the device.
cudaStream_t get_main_stream();

void synchronize(cudaStream_t stream = get_main_stream());

}  // namespace bench
