// Integer algorithms for both host and device code.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace gputime::kernels::coo {

/// Binary search: returns the first integer in [low, high) for which `predicate` is true, or `high`
/// if there is none. `predicate` must be true for every integer after that one.
template <class Integer, class Predicate>
__host__ __device__ Integer find_first_true(Integer low, Integer high, Predicate predicate) {
  while (low < high) {
    const Integer middle = low + (high - low) / 2;
    if (predicate(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

__host__ __device__ constexpr std::int64_t ceil_div(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace gputime::kernels::coo
