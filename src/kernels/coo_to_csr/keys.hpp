// Sort keys, which pack an entry's row and column into one integer, and their mapping to buckets.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "tuning.hpp"

namespace gputime::kernels::coo {

using sort_key = std::uint64_t;
inline constexpr int key_bits = 64;

/// The bit layout of a key, from the most significant bit: the row, the column, and zero padding.
/// Row and column are zero-based.
struct key_format {
  int col_bits;
  int padding_bits;

  [[nodiscard]] __host__ __device__ sort_key pack(std::uint64_t row, std::uint64_t col) const {
    return (row << col_bits | col) << padding_bits;
  }
  [[nodiscard]] __host__ __device__ std::int64_t get_row(sort_key packed) const {
    return static_cast<std::int64_t>(packed >> padding_bits >> col_bits);
  }
  [[nodiscard]] __host__ __device__ std::int64_t get_col(sort_key packed) const {
    return static_cast<std::int64_t>(packed >> padding_bits & ((sort_key{1} << col_bits) - 1));
  }
  [[nodiscard]] __host__ __device__ unsigned get_lowest_digit(sort_key packed) const {
    return static_cast<unsigned>(packed >> padding_bits) % radix_size;
  }
};

/// Divides the key range of a matrix into equal buckets, and each bucket into equal bins.
struct bucket_map {
  unsigned bucket_count;
  unsigned scale;
  int low_digit_bits;  ///< A bucket index is split into two digits of about equal width.

  [[nodiscard]] __host__ __device__ unsigned get_bucket(sort_key packed) const {
    return get_global_bin(packed) / bins_per_bucket;
  }
  [[nodiscard]] __host__ __device__ unsigned get_bin(sort_key packed) const {
    return get_global_bin(packed) % bins_per_bucket;
  }

  [[nodiscard]] __host__ __device__ unsigned get_low_digit(unsigned bucket) const {
    return bucket & ((1U << low_digit_bits) - 1);
  }
  [[nodiscard]] __host__ __device__ unsigned get_global_bin(sort_key packed) const {
#ifdef __CUDA_ARCH__
    return __umulhi(static_cast<unsigned>(packed >> 32U), scale);
#else
    return static_cast<unsigned>((packed >> 32U) * scale >> 32U);
#endif
  }
};

/// Two resolutions. Fewer, larger buckets are faster, but become oversized sooner if the entries
/// are unevenly distributed.
struct bucket_maps {
  bucket_map coarse;
  bucket_map fine;  ///< Splits each coarse bucket in two.
};

}  // namespace gputime::kernels::coo
