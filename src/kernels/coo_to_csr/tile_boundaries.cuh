// Divides the entries into tiles, in output order. A bucket that fits in a tile becomes one
// unsorted tile; an oversized bucket, which has been radix sorted, becomes several sorted tiles.
#pragma once

#include <cstdint>

#include "integer_algorithms.hpp"
#include "keys.hpp"
#include "status.cuh"
#include "thread_primitives.cuh"

namespace gputime::kernels::coo {

/// The beginning or the end of a tile.
struct tile_boundary {
  std::int64_t position;  ///< The index of the first entry after the boundary.
  std::int64_t next_row;  ///< The first row whose offset is written after the boundary.
  bool is_sorted;
  bool splits_duplicates;
};

struct tile {
  __device__ tile(const tile_boundary& low, const tile_boundary& high)
      : begin{low.position},
        first_row{low.next_row},
        end_row{high.next_row},
        size{static_cast<unsigned>(high.position - low.position)},
        is_sorted{low.is_sorted},
        starts_with_duplicate{low.splits_duplicates} {}

  std::int64_t begin;
  std::int64_t first_row;  ///< The tile writes the offsets of rows [first_row, end_row).
  std::int64_t end_row;
  unsigned size;
  bool is_sorted;
  bool starts_with_duplicate;  ///< Its first entry duplicates the entry before the tile.
};

/// Returns the tile slot of the calling thread's item number `item`.
__device__ inline unsigned get_thread_slot(unsigned item) {
  return item * tile_threads + threadIdx.x;
}

/// A warp-cooperative `find_first_true` that probes 32 positions per iteration.
template <class Predicate>
__device__ std::int64_t find_first_true_in_warp(std::int64_t low, std::int64_t high,
                                                Predicate predicate) {
  while (low < high) {
    const std::int64_t step = ceil_div(high - low, warp_size);
    const std::int64_t probe = low + (get_lane_index() + 1) * step - 1;
    low += __popc(__ballot_sync(full_warp_mask, probe < high && !predicate(probe))) * step;
    high = min(high, low + step - 1);
  }
  return low;
}

/// All lanes of a warp must call its member functions together.
struct tile_boundary_finder {
  const sort_key* sorted_keys;
  std::int64_t nnz;
  std::int64_t rows;
  key_format format;
  bucket_map map;  ///< If it has no buckets, all entries are sorted.
  const bucket_totals* bucket_prefix_totals;

  /// Returns the last boundary at or before `limit` that splits no summation group of duplicates.
  [[nodiscard]] __device__ tile_boundary find_sorted_boundary(std::int64_t begin,
                                                              std::int64_t limit) const {
    const sort_key limit_key = sorted_keys[limit];
    const auto has_limit_key = [&](std::int64_t i) { return sorted_keys[i] == limit_key; };
    const std::int64_t window_begin = max(begin, limit - sum_group_size);
    const bool starts_before_window = has_limit_key(window_begin);
    std::int64_t run_begin = limit;
    if (has_limit_key(limit - 1))
      run_begin = starts_before_window
                      ? find_first_true_in_warp(begin, window_begin, has_limit_key)
                      : find_first_true_in_warp(window_begin, limit, has_limit_key);
    const std::int64_t position = limit - (limit - run_begin) % sum_group_size;
    return {position, format.get_row(sorted_keys[position - 1]) + 1, true, position != run_begin};
  }

  [[nodiscard]] __device__ std::int64_t find_first_row(unsigned bucket) const {
    if (bucket == 0) return 0;
    if (bucket >= map.bucket_count) return rows + 1;
    return find_first_true_in_warp(0, rows, [&](std::int64_t row) {
      return map.get_bucket(format.pack(static_cast<std::uint64_t>(row), 0)) >= bucket;
    });
  }

  /// Returns the beginning (`side` 0) or the end (`side` 1) of tile `tile_index`.
  [[nodiscard]] __device__ tile_boundary find_boundary(unsigned tile_index, unsigned side) const {
    std::int64_t begin = 0;
    std::int64_t end = nnz;
    unsigned bucket = 0;
    bool is_sorted = true;
    if (map.bucket_count > 0) {
      bucket = static_cast<unsigned>(
          find_first_true_in_warp(0, map.bucket_count, [&](std::int64_t candidate) {
            return bucket_prefix_totals[candidate + 1].tile_count > tile_index;
          }));
      const bucket_totals totals_before = bucket_prefix_totals[bucket];
      const bucket_totals totals_after = bucket_prefix_totals[bucket + 1];
      const unsigned total_in_tile_count = bucket_prefix_totals[map.bucket_count].in_tile_count;
      is_sorted = totals_after.oversized_count > totals_before.oversized_count;
      begin = is_sorted ? total_in_tile_count + totals_before.oversized_count
                        : totals_before.in_tile_count;
      end = is_sorted ? total_in_tile_count + totals_after.oversized_count
                      : totals_after.in_tile_count;
      tile_index -= totals_before.tile_count;
    }
    const std::int64_t limit = begin + (std::int64_t{tile_index} + side) * tile_stride;
    if (is_sorted && limit > begin && limit < end) return find_sorted_boundary(begin, limit);
    return {side == 0 ? begin : end, find_first_row(bucket + side), is_sorted, false};
  }
};

/// Uses two warps per tile. If any entry is invalid, all tiles are empty and so write no output.
__global__ void find_tile_boundaries(tile_boundary_finder finder, unsigned tile_count,
                                     tile_boundary* tile_boundaries,
                                     const conversion_status* status) {
  const auto boundary_index = static_cast<unsigned>(get_global_thread_index() / warp_size);
  if (boundary_index / 2 >= tile_count) return;
  const tile_boundary boundary = status->invalid_entry_complement == 0
                                     ? finder.find_boundary(boundary_index / 2, boundary_index % 2)
                                     : tile_boundary{};
  if (get_lane_index() == 0) tile_boundaries[boundary_index] = boundary;
}

}  // namespace gputime::kernels::coo
