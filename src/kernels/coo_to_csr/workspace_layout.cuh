// The layout of the converter's arrays within its one device allocation.
#pragma once

#include <gputime/kernels/detail/workspace.hpp>

#include <cstddef>
#include <cstdint>

#include "bucket_layout.cuh"
#include "integer_algorithms.hpp"
#include "plan.hpp"
#include "row_offsets.cuh"
#include "tile_boundaries.cuh"

namespace gputime::kernels::coo {

/// The byte range of one array in the workspace.
template <class T>
struct workspace_array {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  [[nodiscard]] T* get_pointer(const detail::workspace& memory) const {
    return memory.get_pointer<T>(offset);
  }
};

struct workspace_layout {
  workspace_layout(const coo_problem& problem, const bucket_map& map,
                   std::int64_t partition_block_count, std::size_t sort_scratch_bytes) {
    const std::int64_t nnz = problem.options.compress_only ? 0 : problem.nnz;
    const std::int64_t value_bytes = static_cast<std::int64_t>(problem.value_bytes);
    const bool uses_buckets = map.bucket_count > 0;
    append_array(status, 1);
    append_array(counts, radix_size + map.bucket_count);
    append_array(tile_lookback, get_max_tile_count(nnz, map));
    append_array(carry_output_indices, ceil_div(nnz, sum_group_size));
    for (workspace_array<unsigned>& table : digit_lookback) {
      append_array(table, uses_buckets ? partition_block_count * radix_size : 0);
    }
    zeroed_bytes = total_bytes;

    append_array(deferred_gaps, get_max_gap_chunk_count(problem.rows));
    append_array(bucket_layouts, uses_buckets ? 2 : 0);
    append_array(tile_boundaries, 2 * get_max_tile_count(nnz, map));
    append_array(carry_sums, ceil_div(nnz, sum_group_size) * value_bytes);
    append_array(sorted_cols, needs_column_ranks(problem) ? nnz : 0);
    append_array(sort_scratch, static_cast<std::int64_t>(sort_scratch_bytes));
    for (workspace_array<sort_key>& buffer : keys) append_array(buffer, nnz);
    for (workspace_array<std::byte>& buffer : values) append_array(buffer, nnz * value_bytes);
  }

  workspace_array<conversion_status> status;
  workspace_array<unsigned> counts;
  workspace_array<std::uint64_t> tile_lookback;
  workspace_array<std::int64_t> carry_output_indices;
  workspace_array<unsigned> digit_lookback[2];
  std::size_t zeroed_bytes = 0;  ///< `run` begins by zeroing the arrays declared above.

  workspace_array<row_gap> deferred_gaps;
  workspace_array<bucket_layout> bucket_layouts;
  workspace_array<tile_boundary> tile_boundaries;
  workspace_array<std::byte> carry_sums;
  workspace_array<sort_key> sorted_cols;
  workspace_array<std::byte> sort_scratch;
  workspace_array<sort_key> keys[2];
  workspace_array<std::byte> values[2];
  std::size_t total_bytes = 0;

 private:
  template <class T>
  void append_array(workspace_array<T>& array, std::int64_t count) {
    constexpr std::size_t alignment = 256;
    array = {total_bytes, static_cast<std::size_t>(count) * sizeof(T)};
    total_bytes += (array.bytes + alignment - 1) / alignment * alignment;
  }
};

}  // namespace gputime::kernels::coo
