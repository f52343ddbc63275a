// Status that the kernels report to each other and to the host.
#pragma once

#include <cstdint>

#include "tuning.hpp"

namespace gputime::kernels::coo {

/// In device memory, and zeroed at the start of a call.
struct conversion_status {
  /// The bitwise complement of the index of the first invalid entry, or 0 if there is none.
  unsigned long long invalid_entry_complement;
  unsigned long long gap_chunk_count;
  std::int64_t output_count;

  /// Keeps the lowest index recorded. Returns whether `entry` is the first to be recorded.
  __device__ bool record_invalid_entry(std::int64_t entry) {
    const auto complement = ~static_cast<unsigned long long>(entry);
    // Reading before the atomic operation lets most threads skip it.
    const volatile auto& current_complement = invalid_entry_complement;
    return complement > current_complement && atomicMax(&invalid_entry_complement, complement) == 0;
  }
};

/// The entry and tile counts of a range of buckets. A bucket with too many entries to sort in one
/// tile is oversized, and its entries are stored after those of all other buckets.
struct bucket_totals {
  unsigned in_tile_count;    ///< Entries in buckets that fit in a tile.
  unsigned oversized_count;  ///< Entries in oversized buckets.
  unsigned tile_count;

  __device__ static bucket_totals make_for_bucket(unsigned entry_count) {
    if (entry_count < tile_slots) return {entry_count, 0, 1};
    return {0, entry_count, (entry_count + tile_stride - 1) / tile_stride};
  }
  __device__ bucket_totals operator+(const bucket_totals& other) const {
    return {in_tile_count + other.in_tile_count, oversized_count + other.oversized_count,
            tile_count + other.tile_count};
  }
};

/// Mapped pinned host memory that the kernels write directly, which is faster than a copy.
struct mapped_host_status {
  conversion_status status;
  bucket_totals totals[2];  ///< Over all coarse buckets, and over all fine buckets.
  bool needs_finalization;
};

}  // namespace gputime::kernels::coo
