// Warp-wide primitives. All lanes must make each call.
#pragma once

#include "pass.hpp"

namespace gputime::kernels::stencil {

inline constexpr unsigned full_warp_mask = ~0U;

/// Returns `value`, which must be equal in all lanes, and lets the compiler know that it is. After
/// a branch that might diverge, every shuffle would need a second, slow version.
__device__ inline int assume_uniform(int value) { return __shfl_sync(full_warp_mask, value, 0); }

// These two require a block with one warp per row of threads.
__device__ inline int get_lane_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int get_warp_index() { return assume_uniform(static_cast<int>(threadIdx.y)); }

__device__ inline unsigned reduce_max_in_warp(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(full_warp_mask, value);
#else
  for (int lane_offset = warp_size / 2; lane_offset > 0; lane_offset /= 2) {
    value = max(value, __shfl_xor_sync(full_warp_mask, value, lane_offset));
  }
  return value;
#endif
}

__device__ inline unsigned long long reduce_max_in_warp(unsigned long long value) {
  const auto high_word = static_cast<unsigned>(value >> 32U);
  const unsigned max_high_word = reduce_max_in_warp(high_word);
  return static_cast<unsigned long long>(max_high_word) << 32U |
         reduce_max_in_warp(high_word == max_high_word ? static_cast<unsigned>(value) : 0U);
}

template <class T>
__device__ bool is_condition_met(const launch_condition<T>& condition) {
  const auto lane = static_cast<int>(threadIdx.x % warp_size);
  return __all_sync(full_warp_mask, lane >= condition.residual_count ||
                                        condition.residuals[lane] > condition.threshold) != 0;
}

}  // namespace gputime::kernels::stencil
