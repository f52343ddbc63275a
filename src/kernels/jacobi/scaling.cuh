// A sweep is three additions and a multiplication by 1/4 per cell. If every cell of a tile can be
// divided exactly by 4^sweep_count, that one division replaces all the multiplications: each of
// them would have been exact too, and the rounding of a sum does not depend on its scale.
#pragma once

#include <limits>

#include "magnitude.hpp"

namespace gputime::kernels::stencil {

template <class T>
inline constexpr unsigned fraction_bits = std::numeric_limits<T>::digits - 1;

template <class T>
__device__ T get_power_of_four(int exponent) {
  constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;
  return from_bits<T>(static_cast<magnitude_bits<T>>(exponent_bias + 2 * exponent)
                      << fraction_bits<T>);
}

/// Returns whether every cell of `cells` is zero, or remains a normal number when it is divided by
/// 4^sweep_count.
template <class Patch>
__device__ bool is_scaling_exact(Patch& cells, int sweep_count) {
  using T = typename Patch::cell_type;
  // A 32-bit key that orders values by magnitude, except that zero is the largest.
  const auto get_order_key = [](magnitude_bits<T> bits) {
    return static_cast<unsigned>((bits * 2 - 1) >> (8 * sizeof(T) - 32));
  };
  unsigned min_key = ~0U;
  cells.for_each_cell([&](T cell) { min_key = min(min_key, get_order_key(to_bits(cell))); });
  return min_key >
         get_order_key(static_cast<magnitude_bits<T>>(2 * sweep_count + 1) << fraction_bits<T>);
}

}  // namespace gputime::kernels::stencil
