#include <support/jacobi_baselines.hpp>

#include <gputime/check.hpp>

#include <cstdint>

namespace bench {
namespace {

template <class T>
__global__ void fill_by_hash(T* grid, std::size_t cell_count) {
  const std::size_t thread_count = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < cell_count; i += thread_count) {
    std::uint64_t bits = i + 1;
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29U) * 0x9E3779B97F4A7C15U;
    grid[i] = static_cast<T>(static_cast<double>(bits >> 11U) * 0x1p-53);
  }
}

constexpr int band_columns = 128 - 2 * simple_blocking_depth;

template <bool OnEdge>
__device__ void sweep_band(const float* __restrict__ input, float* __restrict__ output,
                           int side_length, int x, int top, int bottom) {
  constexpr int depth = simple_blocking_depth;
  const bool is_in_grid = x >= 0 && x < side_length;
  const bool is_owned = is_in_grid && threadIdx.x >= depth / 4 && threadIdx.x < 32 - depth / 4;
  const auto get_cell_index = [&](int y) { return y * side_length + x; };
  const auto load_row = [&](int y) {
    if (OnEdge && (!is_in_grid || y < 0 || y >= side_length)) return float4{};
    return *reinterpret_cast<const float4*>(input + get_cell_index(y));
  };
  float4 north[depth]{};
  float4 middle[depth]{};
  float4 prefetched[]{load_row(top - depth), load_row(top - depth + 1), load_row(top - depth + 2)};
#pragma unroll 3
  for (int y = top - depth; y < bottom + depth; ++y) {
    float4 south = prefetched[0];
    prefetched[0] = prefetched[1];
    prefetched[1] = prefetched[2];
    prefetched[2] = load_row(y + 3);
#pragma unroll
    for (int level = 0; level < depth; ++level) {
      const float4 north_row = north[level];
      const float4 middle_row = middle[level];
      const float left = __shfl_up_sync(~0U, middle_row.w, 1);
      const float right = __shfl_down_sync(~0U, middle_row.x, 1);
      float4 next{0.25F * ((middle_row.y + left) + (north_row.x + south.x)),
                  0.25F * ((middle_row.z + middle_row.x) + (north_row.y + south.y)),
                  0.25F * ((middle_row.w + middle_row.y) + (north_row.z + south.z)),
                  0.25F * ((right + middle_row.z) + (north_row.w + south.w))};
      if (OnEdge) {
        if (y - level - 1 == 0 || y - level == side_length) next = middle_row;
        if (x == 0) next.x = middle_row.x;
        if (x == side_length - 4) next.w = middle_row.w;
      }
      north[level] = middle_row;
      middle[level] = south;
      south = next;
    }
    if (is_owned && y - depth >= top)
      *reinterpret_cast<float4*>(output + get_cell_index(y - depth)) = south;
  }
}

__global__ void __launch_bounds__(32)
    sweep_bands(const float* __restrict__ input, float* __restrict__ output, int side_length,
                int band_rows) {
  constexpr int halo = simple_blocking_depth;
  const int left = static_cast<int>(blockIdx.x) * band_columns - halo;
  const int x = left + 4 * static_cast<int>(threadIdx.x);
  const int top = static_cast<int>(blockIdx.y) * band_rows;
  const int bottom = min(top + band_rows, side_length);
  if (left > 0 && left + 128 < side_length && top > halo && bottom + halo + 3 <= side_length) {
    sweep_band<false>(input, output, side_length, x, top, bottom);
  } else {
    sweep_band<true>(input, output, side_length, x, top, bottom);
  }
}

}  // namespace

void fill_random_grid(float* grid, std::size_t cell_count, cudaStream_t stream) {
  GPUTIME_LAUNCH(fill_by_hash<<<1024, 256, 0, stream>>>(grid, cell_count));
}

void fill_random_grid(double* grid, std::size_t cell_count, cudaStream_t stream) {
  GPUTIME_LAUNCH(fill_by_hash<<<1024, 256, 0, stream>>>(grid, cell_count));
}

void launch_simple_blocking(const float* input, float* output, int side_length, int band_rows,
                            cudaStream_t stream) {
  const dim3 bands{static_cast<unsigned>((side_length + band_columns - 1) / band_columns),
                   static_cast<unsigned>((side_length + band_rows - 1) / band_rows)};
  GPUTIME_LAUNCH(sweep_bands<<<bands, 32, 0, stream>>>(input, output, side_length, band_rows));
}

}  // namespace bench
