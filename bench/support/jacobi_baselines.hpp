// The input of the Jacobi benchmark, and its baseline: a simple temporal blocking kernel.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace bench {

/// Fills `grid` with values uniform in [0, 1), the same on every call.
void fill_random_grid(float* grid, std::size_t cell_count, cudaStream_t stream);
void fill_random_grid(double* grid, std::size_t cell_count, cudaStream_t stream);

inline constexpr int simple_blocking_depth = 12;

/// Performs `simple_blocking_depth` sweeps of a square grid, without computing a residual.
/// `side_length` must be a multiple of 4. Each warp streams a band of `band_rows` rows through all
/// the sweeps in registers.
void launch_simple_blocking(const float* input, float* output, int side_length, int band_rows,
                            cudaStream_t stream);

}  // namespace bench
