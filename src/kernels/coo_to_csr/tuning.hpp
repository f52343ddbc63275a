// Tuning constants of the COO-to-CSR kernels, measured on an H100.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace gputime::kernels::coo {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned full_warp_mask = 0xFFFF'FFFF;
/// The block size of the kernels whose speed does not depend on it.
inline constexpr unsigned default_block_threads = 256;

// Partitioning.
inline constexpr int digit_bits = 8;
inline constexpr unsigned radix_size = 1U << digit_bits;  ///< The number of values of a digit.
inline constexpr unsigned histogram_threads = 1024;
inline constexpr unsigned histogram_items_per_thread = 8;
inline constexpr unsigned max_partition_threads = 1024;
inline constexpr int static_shared_bytes = 2048;  ///< Reserved for a kernel's static shared memory.
__host__ __device__ constexpr unsigned get_partition_items_per_thread(std::size_t value_bytes) {
  return value_bytes == 4 ? 12 : 8;
}

// Assembly. A tile is the entries that one block holds in shared memory: always fewer than
// `tile_slots`.
inline constexpr int slot_bits = 12;
inline constexpr unsigned tile_slots = 1U << slot_bits;
inline constexpr unsigned tile_threads = 256;
inline constexpr unsigned tile_blocks_per_sm = 4;
inline constexpr unsigned tile_items_per_thread = tile_slots / tile_threads;
inline constexpr int bin_bits = 11;
inline constexpr unsigned bins_per_bucket = 1U << bin_bits;
/// If a bin holds more keys than this, a radix sort is faster than comparing all pairs.
inline constexpr unsigned max_bin_size = 64;

/// Duplicates are summed in groups of this size. The value is documented, and determines the
/// rounding of the result.
inline constexpr unsigned sum_group_size = 1024;
inline constexpr unsigned tile_stride = tile_slots - sum_group_size;

// Selection between bucketing and a full radix sort.
/// The mean number of entries that coarse buckets aim for, and the upper limit on the mean of fine
/// buckets.
inline constexpr std::int64_t target_bucket_size = 3584;
inline constexpr std::int64_t min_entries_for_bucketing = 2'000'000;
/// A radix sort of keys with fewer significant bits than this needs few passes.
inline constexpr int min_key_bits_for_bucketing = 33;
/// The fixed cost of a radix sort, expressed as a number of entries.
inline constexpr std::int64_t sort_overhead_in_entries = 1'000'000;

// Row offsets.
inline constexpr unsigned compress_threads = 256;
inline constexpr unsigned compress_vectors_per_thread = 2;
/// A tile that spans at most this many rows finds each row's offset by binary search.
inline constexpr std::int64_t max_rows_for_binary_search = 1024;
/// One thread writes the offsets of up to this many rows; longer gaps are deferred in chunks.
inline constexpr std::int64_t max_inline_gap_rows = 256;
inline constexpr std::int64_t gap_chunk_rows = 16'384;

}  // namespace gputime::kernels::coo
