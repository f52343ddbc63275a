// A bound on rounding error, which lets the last residual of a pass bound the earlier ones.
#pragma once

#include <limits>
#include <optional>

#include "magnitude.hpp"

namespace gputime::kernels::stencil {

/// Returns a threshold such that, if the last of `sweep_count` consecutive residuals is above it,
/// none of them is at or below `tolerance`. `max_magnitude` is the largest magnitude in the grid.
/// Returns no value if a sum could overflow.
///
/// An exact sweep averages the changes of the previous sweep, so the residual cannot grow. A
/// rounded sweep never increases `max_magnitude`, and each value is in error by at most
/// `epsilon * max_magnitude` plus half a subnormal. A change is the difference of two values, so it
/// can grow by twice that per sweep.
template <class T>
std::optional<T> compute_residual_threshold(T tolerance, T max_magnitude, int sweep_count) {
  using limits = std::numeric_limits<T>;
  if (to_magnitude_bits(max_magnitude) > to_magnitude_bits(limits::max() / 4)) return std::nullopt;
  // The extra sweep and the extra epsilons cover the rounding of the residuals and of these
  // expressions. The `limits::min()` terms cover a host that flushes subnormals to zero.
  const T growth_per_sweep = 2 * limits::epsilon() * max_magnitude + 2 * limits::min();
  return tolerance * (1 + 4 * limits::epsilon()) + static_cast<T>(sweep_count) * growth_per_sweep;
}

}  // namespace gputime::kernels::stencil
