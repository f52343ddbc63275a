// Per-warp digit counters, with which a block ranks its entries stably by one radix digit. Each
// warp holds consecutive entries, 32 at a time.
#pragma once

#include "thread_primitives.cuh"
#include "tuning.hpp"

namespace gputime::kernels::coo {

/// Returns the mask of the lanes that pass the same `digit`. Faster than `__match_any_sync`.
__device__ inline unsigned get_matching_lanes(unsigned digit) {
  unsigned lane_mask = full_warp_mask;
#pragma unroll
  for (int bit = 0; bit < digit_bits; ++bit) {
    // Inline PTX, because from C++ nvcc tests the bit twice and doubles the instruction count.
    unsigned same_bit_mask = 0;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "  vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
        : "=&r"(same_bit_mask)
        : "r"(digit), "r"(1U << bit));
    lane_mask &= same_bit_mask;
  }
  return lane_mask;
}

/// One counter per digit value per warp. The block must have at least `radix_size` threads.
template <class Counter>
struct digit_counters {
  Counter* table;
  unsigned warp_count;

  /// Returns the calling warp's counter for `digit`.
  __device__ Counter& operator[](unsigned digit) const {
    return table[threadIdx.x / warp_size * radix_size + digit];
  }

  /// Zeroes the calling warp's counters. All lanes must call it.
  __device__ void clear() const {
#pragma unroll
    for (unsigned j = 0; j < radix_size / warp_size; ++j)
      (*this)[j * warp_size + get_lane_index()] = 0;
    __syncwarp();
  }

  /// Returns the counter for `digit` and increments it, as if the lanes ran in index order. All
  /// lanes must call it.
  __device__ unsigned fetch_and_increment(unsigned digit) const {
    const unsigned matching_lanes = get_matching_lanes(digit);
    const unsigned rank = (*this)[digit] + count_lower_lanes(matching_lanes);
    __syncwarp();
    if (matching_lanes >> get_lane_index() == 1) (*this)[digit] = static_cast<Counter>(rank + 1);
    __syncwarp();
    return rank;
  }

  /// Returns the block-wide count of the digit value `threadIdx.x`, or 0 if that is not below
  /// `radix_size`.
  [[nodiscard]] __device__ unsigned get_block_total() const {
    unsigned count = 0;
    if (threadIdx.x >= radix_size) return count;
#pragma unroll 8
    for (unsigned warp = 0; warp < warp_count; ++warp)
      count += table[warp * radix_size + threadIdx.x];
    return count;
  }

  /// Replaces each warp's count of the digit value `threadIdx.x` with the warp's first slot for
  /// that digit, starting at `slot`.
  __device__ void convert_to_offsets(unsigned slot) const {
    if (threadIdx.x >= radix_size) return;
#pragma unroll 8
    for (unsigned warp = 0; warp < warp_count; ++warp) {
      Counter& counter = table[warp * radix_size + threadIdx.x];
      const unsigned count = counter;
      counter = static_cast<Counter>(slot);
      slot += count;
    }
  }
};

}  // namespace gputime::kernels::coo
