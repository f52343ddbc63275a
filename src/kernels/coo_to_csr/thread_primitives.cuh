// Thread indexing, and warp-wide and block-wide primitives.
#pragma once

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include <cstdint>

#include "tuning.hpp"

namespace gputime::kernels::coo {

/// For `__launch_bounds__`. Returns `requested_blocks` on data-center architectures, which hold
/// 2,048 threads per multiprocessor; elsewhere at most the blocks that fit in 1,024 threads.
__host__ __device__ constexpr unsigned get_min_blocks_per_sm(
    [[maybe_unused]] unsigned block_threads, unsigned requested_blocks) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  return requested_blocks;
#else
  return requested_blocks * block_threads <= 1024 ? requested_blocks : 1024 / block_threads;
#endif
}

__device__ inline std::int64_t get_global_thread_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline unsigned get_lane_index() { return threadIdx.x % warp_size; }

/// Returns the number of lanes in `lane_mask` whose index is below the calling lane's.
__device__ inline unsigned count_lower_lanes(unsigned lane_mask) {
  return __popc(lane_mask & ((1U << get_lane_index()) - 1));
}

/// A block-wide exclusive prefix sum. For 16 warps it takes a third of the instructions of CUB's.
template <unsigned Threads>
class block_exclusive_sum {
 public:
  /// Returns the sum of `value` over all lower threads. The block must synchronize between calls.
  __device__ unsigned compute_prefix(unsigned value) {
    const unsigned warp = threadIdx.x / warp_size;
    unsigned inclusive_sum = 0;
    cub::WarpScan<unsigned>{scan_scratch_[warp]}.InclusiveSum(value, inclusive_sum);
    if (get_lane_index() == warp_size - 1) warp_totals_[warp] = inclusive_sum;
    __syncthreads();
    const unsigned warp_prefix = cub::WarpReduce<unsigned>{reduce_scratch_[warp]}.Sum(
        get_lane_index() < warp ? warp_totals_[get_lane_index()] : 0);
    return __shfl_sync(full_warp_mask, warp_prefix, 0) + inclusive_sum - value;
  }

 private:
  static constexpr unsigned warp_count = Threads / warp_size;

  unsigned warp_totals_[warp_count];
  cub::WarpScan<unsigned>::TempStorage scan_scratch_[warp_count];
  cub::WarpReduce<unsigned>::TempStorage reduce_scratch_[warp_count];
};

}  // namespace gputime::kernels::coo
