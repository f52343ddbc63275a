// The one-sweep method: each launch reads and writes the whole grid for one sweep, so memory
// bandwidth limits its speed.
#pragma once

#include "arithmetic.cuh"
#include "warp.cuh"

namespace gputime::kernels::stencil {

/// The part of the grid that one thread block processes, with one thread per column.
struct strip {
  static constexpr int column_count = 256;
  static constexpr int row_count = 8;

  __host__ __device__ static constexpr unsigned get_blocks_per_row(grid_extent size) {
    return static_cast<unsigned>((size.nx + column_count - 1) / column_count);
  }
  static constexpr unsigned get_block_count(grid_extent size) {
    return get_blocks_per_row(size) * static_cast<unsigned>((size.ny + row_count - 1) / row_count);
  }

  /// Calls `visit(index, on_boundary)` for each of the calling thread's cells.
  template <class Visitor>
  __device__ static void for_each_cell(grid_extent size, const Visitor& visit) {
    const std::int64_t x =
        std::int64_t{blockIdx.x % get_blocks_per_row(size)} * column_count + threadIdx.x;
    const std::int64_t first_row = std::int64_t{blockIdx.x / get_blocks_per_row(size)} * row_count;
    if (x > 0 && x < size.nx - 1 && first_row > 0 && first_row + row_count < size.ny) {
#pragma unroll
      for (int r = 0; r < row_count; ++r) visit((first_row + r) * size.nx + x, false);
    } else if (x < size.nx) {
#pragma unroll
      for (int r = 0; r < row_count; ++r) {
        const std::int64_t y = first_row + r;
        const bool on_boundary = x == 0 || x == size.nx - 1 || y == 0 || y == size.ny - 1;
        if (y < size.ny) visit(y * size.nx + x, on_boundary);
      }
    }
  }

  /// Sets `*result` to the maximum of its value and the `value` of every thread in the block.
  template <class Magnitude>
  __device__ static void reduce_max(Magnitude value, Magnitude* result) {
    constexpr unsigned warp_count = column_count / warp_size;
    __shared__ Magnitude warp_maxima[warp_count];
    value = reduce_max_in_warp(value);
    if (threadIdx.x % warp_size == 0) warp_maxima[threadIdx.x / warp_size] = value;
    __syncthreads();
    if (threadIdx.x >= warp_size) return;
    value = reduce_max_in_warp(warp_maxima[threadIdx.x % warp_count]);
    if (threadIdx.x == 0) atomicMax(result, value);
  }
};

template <class T>
__global__ void __launch_bounds__(strip::column_count)
    sweep_strips(const T* __restrict__ input, T* __restrict__ output, grid_extent size,
                 magnitude_bits<T>* residual, launch_condition<T> condition) {
  const bool should_write =
      is_condition_met(condition);  // Only the stores depend on it; the loads do not wait.
  magnitude_bits<T> max_change = 0;
  strip::for_each_cell(size, [&](std::int64_t i, bool on_boundary) {
    T value = input[i];
    if (!on_boundary) {
      const T sum =
          add(add(input[i + 1], input[i - 1]), add(input[i - size.nx], input[i + size.nx]));
      value = multiply_by_quarter(sum);
      max_change = update_max_magnitude(max_change, subtract(value, input[i]));
    }
    if (should_write) output[i] = value;
  });
  strip::reduce_max(should_write ? max_change : 0, residual);
}

template <class T>
__global__ void __launch_bounds__(strip::column_count)
    find_max_magnitude(const T* __restrict__ grid, grid_extent size, magnitude_bits<T>* result) {
  magnitude_bits<T> max_magnitude = 0;
  strip::for_each_cell(size, [&](std::int64_t i, bool) {
    max_magnitude = update_max_magnitude(max_magnitude, grid[i]);
  });
  strip::reduce_max(max_magnitude, result);
}

}  // namespace gputime::kernels::stencil
