// Temporal blocking. A thread block streams down one tile in chunks: it loads a chunk into
// registers, sweeps it many times and stores it, so the grid is read and written once per pass
// instead of once per sweep. A chunk consists of vertically stacked warps.
#pragma once

#include "chunk_sweeper.cuh"
#include "tiling.hpp"
#include "transfer.cuh"

namespace gputime::kernels::stencil {

struct tile_grid {
  x_tiling columns;
  y_tiling rows;
  unsigned tiles_per_row;
  bool has_aligned_rows;  ///< See `patch_transfer`.
};

/// Adds the residuals of a block to those of its pass. Lane `i` has the `max_change` of sweep `i`.
/// `shared_memory` must be free once all threads have made the call.
template <class T>
__device__ void publish_residuals(const sweep_pass<T>& pass, magnitude_bits<T> max_change,
                                  void* shared_memory) {
  auto* const warp_maxima = static_cast<magnitude_bits<T>(*)[warp_size]>(shared_memory);
  const int sweep = get_lane_index();
  __syncthreads();
  warp_maxima[threadIdx.y][sweep] = max_change;
  __syncthreads();
  if (threadIdx.y != 0 || sweep < pass.unmeasured_count || sweep >= pass.sweep_count) return;
#pragma unroll 4
  for (unsigned warp = 1; warp < blockDim.y; ++warp)
    max_change = max(max_change, warp_maxima[warp][sweep]);
  atomicMax(pass.residuals + sweep, max_change);
}

/// `ResidentWarpCount` warps share the registers of a multiprocessor, in blocks of any size.
template <class Patch, int ResidentWarpCount>
__global__ void __launch_bounds__(ResidentWarpCount* warp_size, 1)
    sweep_tiles(const sweep_pass<typename Patch::cell_type> pass, const tile_grid tiles) {
  extern __shared__ uint4 shared_memory[];
  const int warp_index = get_warp_index();
  const auto warp_count = static_cast<int>(blockDim.y);
  const tile_span x_span =
      tiles.columns.get_span(static_cast<int>(blockIdx.x % tiles.tiles_per_row));
  const tile_span y_span = tiles.rows.get_span(static_cast<int>(blockIdx.x / tiles.tiles_per_row));
  const patch_transfer<Patch> transfer{x_span, y_span, pass.size.nx, tiles.has_aligned_rows};
  row_exchange<Patch> exchange{shared_memory, pass.sweep_count + warp_count, warp_index};
  chunk_sweeper<Patch> sweeper{pass, x_span, y_span, exchange};

  const int chunk_height = warp_count * Patch::height;
  int chunk_y = 0;
#pragma unroll 1
  do {
#if __CUDA_ARCH__ >= 900
    // This launch overlaps the end of the previous pass. Inside the loop, the wait cannot be moved
    // ahead of the setup.
    cudaGridDependencySynchronize();
#endif
    const int y = chunk_y + warp_index * Patch::height;
    Patch cells;
    transfer.load(cells, pass.input, y);
    // The condition is checked late, so that the loads do not wait for it.
    if (chunk_y == 0 && !is_condition_met(pass.condition)) return;
    sweeper.sweep_chunk(cells, y, {chunk_y, chunk_y + chunk_height});
    transfer.store(cells, pass.output, y - pass.sweep_count, exchange.get_free_rows());
    chunk_y += chunk_height;
  } while (chunk_y - pass.sweep_count < y_span.owned.end);
  publish_residuals(pass, sweeper.get_max_change(), shared_memory);
}

}  // namespace gputime::kernels::stencil
