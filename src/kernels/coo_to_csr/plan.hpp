// Host-side planning: argument validation, the key format, the sort method and launch shapes.
#pragma once

#include <gputime/error.hpp>
#include <gputime/kernels/coo_to_csr.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include "integer_algorithms.hpp"
#include "keys.hpp"
#include "tuning.hpp"

namespace gputime::kernels::coo {

using detail::coo_problem;

inline constexpr const char* converter_name = "coo_to_csr";

[[noreturn]] inline void throw_error(const std::string& reason) {
  throw error{std::string{converter_name} + ": " + reason};
}

/// Returns the number of bits needed to represent the indices 0 to `count - 1`.
constexpr int get_index_bit_count(std::int64_t count) {
  int bits = 0;
  for (std::int64_t max_index = count - 1; max_index > 0; max_index /= 2) ++bits;
  return bits;
}

/// Returns whether a row and a column together need more bits than a key has. The key then holds
/// the column's rank among the sorted input columns instead of the column.
constexpr bool needs_column_ranks(const coo_problem& problem) {
  return get_index_bit_count(problem.rows) + get_index_bit_count(problem.cols) > key_bits;
}

constexpr key_format make_key_format(const coo_problem& problem) {
  const int col_bits =
      std::max(1, get_index_bit_count(needs_column_ranks(problem) ? problem.nnz : problem.cols));
  return {col_bits, key_bits - get_index_bit_count(problem.rows) - col_bits};
}

inline void validate_problem(const coo_problem& problem) {
  const int base = problem.options.base;
  if (base != 0 && base != 1)
    throw_error("options.base must be 0 or 1, not " + std::to_string(base));

  const bool is_32_bit = problem.index_bytes == sizeof(std::int32_t);
  const auto require_in_range = [&](const std::string& parameter, std::int64_t size,
                                    std::int64_t max_value) {
    if (size >= 0 && size <= max_value) return;
    throw_error(parameter + " must be from 0 to " + std::to_string(max_value) + " with " +
                (is_32_bit ? "32" : "64") + "-bit indices, not " + std::to_string(size));
  };
  constexpr std::int64_t max_32_bit_size = std::numeric_limits<std::int32_t>::max();
  constexpr std::int64_t max_64_bit_size = std::int64_t{1} << 40U;
  require_in_range("rows", problem.rows, is_32_bit ? max_32_bit_size : max_64_bit_size);
  require_in_range("cols", problem.cols,
                   is_32_bit ? max_32_bit_size : std::numeric_limits<std::int64_t>::max());
  require_in_range("nnz", problem.nnz, is_32_bit ? max_32_bit_size - base : max_64_bit_size);

  if (problem.nnz > 0 && (problem.rows == 0 || problem.cols == 0)) {
    throw_error("a matrix with no rows or no columns cannot have entries");
  }
  if (!problem.options.compress_only && make_key_format(problem).padding_bits < 0) {
    throw_error("rows * min(cols, nnz), with each factor rounded up to a power of 2, exceeds 2^64");
  }
}

/// Returns maps with no buckets if a full radix sort is the better method. `max_counter_count` is
/// the number of bucket counters that fit in the device's shared memory.
inline bucket_maps make_bucket_maps(const coo_problem& problem, std::int64_t max_counter_count) {
  const key_format format = make_key_format(problem);
  // The highest value of a bucket's high digit is reserved for the entries of oversized buckets.
  const std::int64_t max_bucket_count =
      std::min(max_counter_count, std::int64_t{radix_size - 1} * radix_size);
  const std::int64_t coarse_count =
      std::min(ceil_div(problem.nnz, target_bucket_size), max_bucket_count / 2);
  if (problem.nnz < min_entries_for_bucketing ||
      problem.nnz > 2 * coarse_count * target_bucket_size || format.padding_bits < slot_bits ||
      key_bits - format.padding_bits < min_key_bits_for_bucketing || needs_column_ranks(problem) ||
      problem.options.compress_only) {
    return {};
  }
  const sort_key max_key =
      format.pack(static_cast<sort_key>(problem.rows - 1), static_cast<sort_key>(problem.cols - 1));
  const sort_key scale =
      (static_cast<sort_key>(coarse_count) * bins_per_bucket << 32U) / ((max_key >> 32U) + 1);
  const auto make_map = [&](unsigned split_factor) {
    const auto bucket_count = static_cast<unsigned>(coarse_count) * split_factor;
    return bucket_map{bucket_count, static_cast<unsigned>(scale) * split_factor,
                      get_index_bit_count(bucket_count + radix_size) / 2};
  };
  return {make_map(1), make_map(2)};
}

/// The dimensions of a launch. The grid is `block_count` by `grid_height` blocks.
struct launch_shape {
  std::int64_t block_count;
  unsigned threads_per_block;
  std::size_t shared_bytes = 0;
  unsigned grid_height = 1;
};

/// Larger blocks write longer contiguous runs, so this selects the largest block size that fits in
/// `max_shared_bytes` and still gives every multiprocessor enough blocks.
inline launch_shape select_partition_shape(const coo_problem& problem, std::size_t max_shared_bytes,
                                           int multiprocessor_count) {
  const unsigned items_per_thread = get_partition_items_per_thread(problem.value_bytes);
  const std::size_t bytes_per_thread = items_per_thread * (sizeof(sort_key) + problem.value_bytes) +
                                       radix_size * sizeof(unsigned) / warp_size;
  const auto make_shape = [&](unsigned threads) {
    return launch_shape{ceil_div(problem.nnz, std::int64_t{threads} * items_per_thread), threads,
                        threads * bytes_per_thread};
  };
  const launch_shape largest_shape = make_shape(max_partition_threads);
  if (largest_shape.shared_bytes <= max_shared_bytes &&
      largest_shape.block_count >= std::int64_t{4} * multiprocessor_count)
    return largest_shape;
  const launch_shape half_shape = make_shape(max_partition_threads / 2);
  return half_shape.shared_bytes <= max_shared_bytes ? half_shape : make_shape(radix_size);
}

/// Returns whether bucketing beats a full radix sort. The `oversized_count` entries of buckets too
/// large for a tile are partitioned and then radix sorted as well.
constexpr bool is_bucketing_faster(std::int64_t nnz, std::int64_t oversized_count) {
  return oversized_count == 0 || oversized_count + sort_overhead_in_entries <= nnz / 3;
}

/// Returns an upper bound on the number of tiles for `nnz` entries.
constexpr std::int64_t get_max_tile_count(std::int64_t nnz, const bucket_map& map) {
  return ceil_div(nnz, tile_stride) + map.bucket_count + 1;
}

/// Returns an upper bound on the number of deferred gap chunks, given sorted row indices.
constexpr std::int64_t get_max_gap_chunk_count(std::int64_t rows) {
  return ceil_div(rows + 1, max_inline_gap_rows) + ceil_div(rows + 1, gap_chunk_rows);
}

}  // namespace gputime::kernels::coo
