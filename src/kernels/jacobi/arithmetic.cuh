// The arithmetic of both methods. No compiler flag can fuse these operations or flush a subnormal.
// For float that requires inline PTX, because even __fadd_rn obeys -ftz.
#pragma once

#include "magnitude.hpp"

namespace gputime::kernels::stencil {

// `volatile` keeps the operations in source order, which needs the fewest registers.
__device__ inline float add(float a, float b) {
  float sum = 0;
  asm volatile("add.rn.f32 %0, %1, %2;" : "=f"(sum) : "f"(a), "f"(b));
  return sum;
}

__device__ inline float multiply(float a, float b) {
  float product = 0;
  asm volatile("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
  return product;
}

/// Returns `a - factor * b`, rounded once.
__device__ inline float subtract(float a, float b, float factor = 1) {
  float difference = 0;
  asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(difference) : "f"(b), "f"(-factor), "f"(a));
  return difference;
}

__device__ inline double add(double a, double b) { return __dadd_rn(a, b); }
__device__ inline double multiply(double a, double b) { return __dmul_rn(a, b); }
__device__ inline double subtract(double a, double b, double factor = 1) {
  return __fma_rn(b, -factor, a);
}

template <class T>
__device__ T multiply_by_quarter(T sum) {
  return multiply(sum, T{0.25});
}

/// Returns the larger of `max_magnitude` and the magnitude of `value`.
template <class T>
__device__ magnitude_bits<T> update_max_magnitude(magnitude_bits<T> max_magnitude, T value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 4) {
    asm("{ .reg .f32 size; abs.f32 size, %1; max.NaN.f32 %0, %0, size; }"
        : "+r"(max_magnitude)
        : "f"(value));
    return max_magnitude;
  } else
#endif
  {
    return max(max_magnitude, to_magnitude_bits(value));
  }
}

/// Like `update_max_magnitude`, but in place and only if `condition` is true. If `Bits` is narrower
/// than `T`, it takes the high bits of the magnitude, in fewer instructions.
template <class Bits, class T>
__device__ void update_max_magnitude_if(bool condition, Bits& max_magnitude, T value) {
  if constexpr (sizeof(T) == 4) {
    if (condition) max_magnitude = update_max_magnitude(max_magnitude, value);
  } else if constexpr (sizeof(Bits) == 4) {
    // As floats, high words are ordered like their doubles. Those from 2^1017 up read as NaN and
    // are ignored, which leaves a lower bound.
    asm("{ .reg .pred p; .reg .f32 size; setp.ne.u32 p, %2, 0; abs.f32 size, %1;"
        "  @p max.f32 %0, %0, size; }"
        : "+r"(max_magnitude)
        : "r"(__double2hiint(value)), "r"(static_cast<unsigned>(condition)));
  } else {
    const Bits magnitude = to_magnitude_bits(value);
    if (condition & (magnitude > max_magnitude)) max_magnitude = magnitude;
  }
}

}  // namespace gputime::kernels::stencil
