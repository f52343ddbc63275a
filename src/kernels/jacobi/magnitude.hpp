#pragma once

#include <cuda_runtime_api.h>

#include <cstring>
#include <type_traits>

namespace gputime::kernels::stencil {

/// The bit pattern of an absolute value. Patterns are ordered like the values, with NaN above
/// infinity, so an integer maximum propagates NaN and no fast-math flag can change a comparison.
template <class T>
using magnitude_bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class T>
__host__ __device__ magnitude_bits<T> to_bits(T value) {
  magnitude_bits<T> bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <class T>
__host__ __device__ magnitude_bits<T> to_magnitude_bits(T value) {
  return to_bits(value) << 1U >> 1U;
}

template <class T>
__host__ __device__ T from_bits(magnitude_bits<T> bits) {
  T value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace gputime::kernels::stencil
