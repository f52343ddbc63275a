// The final pass: each block sorts its tile if necessary, sums duplicates and writes its part of
// the CSR matrix.
#pragma once

#include <cstdint>

#include "duplicate_sums.cuh"
#include "head_flags.cuh"
#include "integer_algorithms.hpp"
#include "keys.hpp"
#include "row_offsets.cuh"
#include "status.cuh"
#include "tile_boundaries.cuh"
#include "tile_sort.cuh"

namespace gputime::kernels::coo {

template <class Value>
struct assembly_parameters {
  const tile_boundary* tile_boundaries;  ///< Two per tile.
  const sort_key* keys[2];               ///< Element 0 for unsorted tiles, 1 for sorted tiles.
  const Value* values[2];
  key_format format;
  bucket_map map;
  const sort_key* sorted_cols;  ///< Null unless keys hold column ranks.
  bool keep_duplicates;
  std::uint64_t* lookback;
  carry_sum_table<Value> carries;
  row_offset_writer writer;
  index_output_array out_cols;
  Value* out_values;
};

template <class Value>
__device__ void write_offsets(const assembly_parameters<Value>& parameters,
                              const tile& current_tile, const sort_key* keys,
                              const tile_head_flags& heads) {
  const auto get_slot_row = [&](unsigned slot) { return parameters.format.get_row(keys[slot]); };
  // With few rows, find each row's first entry by binary search.
  if (current_tile.end_row - current_tile.first_row <= max_rows_for_binary_search) {
#pragma unroll 1
    for (std::int64_t row = current_tile.first_row + threadIdx.x; row < current_tile.end_row;
         row += tile_threads) {
      const unsigned slot = find_first_true(0U, current_tile.size,
                                            [&](unsigned i) { return get_slot_row(i) >= row; });
      parameters.writer.offsets.store(row, heads.output_offset + heads.count_heads_before(slot));
    }
    return;
  }
#pragma unroll 1
  for (unsigned slot = threadIdx.x; slot <= current_tile.size; slot += tile_threads) {
    parameters.writer.write_gap(
        {slot > 0 ? get_slot_row(slot - 1) + 1 : current_tile.first_row,
         slot < current_tile.size ? get_slot_row(slot) + 1 : current_tile.end_row,
         heads.output_offset + heads.count_heads_before(slot)});
  }
}

template <class Value>
__device__ void write_cols(const assembly_parameters<Value>& parameters, const tile& current_tile,
                           const sort_key* keys, const tile_head_flags& heads) {
  // Fast path for the common case: no duplicates and no column ranks.
  if (heads.head_count == current_tile.size && parameters.sorted_cols == nullptr) {
    const index_output_array output =
        parameters.out_cols.advance_by(heads.output_offset + threadIdx.x);
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      if (get_thread_slot(j) < current_tile.size)
        output.store(j * tile_threads, parameters.format.get_col(keys[get_thread_slot(j)]));
    }
    return;
  }
#pragma unroll 4
  for (unsigned slot = threadIdx.x; slot < current_tile.size; slot += tile_threads) {
    if (!heads.is_head(slot)) continue;
    const std::int64_t col = parameters.format.get_col(keys[slot]);
    parameters.out_cols.store(heads.output_offset + heads.count_heads_before(slot),
                              parameters.sorted_cols != nullptr
                                  ? static_cast<std::int64_t>(parameters.sorted_cols[col])
                                  : col);
  }
}

template <class Value>
__device__ void write_values(const assembly_parameters<Value>& parameters, const tile& current_tile,
                             const Value* values, const tile_head_flags& heads,
                             std::uint16_t* head_slots) {
  Value* const output = parameters.out_values + heads.output_offset;
  if (heads.head_count == current_tile.size) {
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      if (get_thread_slot(j) < current_tile.size)
        (output + threadIdx.x)[j * tile_threads] = values[get_thread_slot(j)];
    }
    return;
  }
  heads.list_head_slots(current_tile.size, head_slots);
  __syncthreads();
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < heads.head_count; i += tile_threads) {
    output[i] = sum_duplicates(values + head_slots[i], head_slots[i + 1] - head_slots[i]);
  }
  if (current_tile.starts_with_duplicate && threadIdx.x == tile_threads - 1) {
    parameters.carries.store_group_sums(heads.output_offset - 1, current_tile.begin, values,
                                        head_slots[0]);
  }
}

/// If `SortsTiles` is false, every tile must already be sorted, and one more block fits on a
/// multiprocessor.
template <class Value, bool SortsTiles>
__global__ void __launch_bounds__(tile_threads,
                                  get_min_blocks_per_sm(tile_threads,
                                                        tile_blocks_per_sm + !SortsTiles))
    assemble_tiles(const assembly_parameters<Value> parameters) {
  __shared__ tile_sorter sorter;
  __shared__ tile_head_flags heads;
  const tile_boundary* const tile_boundaries =
      parameters.tile_boundaries + std::size_t{2} * blockIdx.x;
  tile current_tile{tile_boundaries[0], tile_boundaries[1]};
  current_tile.starts_with_duplicate &= !parameters.keep_duplicates;
  current_tile.is_sorted |= !SortsTiles;

  sort_key* const keys = sorter.keys;
  if (current_tile.is_sorted) {
    sort_key thread_keys[tile_items_per_thread];
    load_thread_items(thread_keys, parameters.keys[1] + current_tile.begin, current_tile.size);
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) keys[get_thread_slot(j)] = thread_keys[j];
  } else {
    sorter.sort(parameters.keys[0] + current_tile.begin, current_tile.size, parameters.map);
  }
  const Value* const input =
      (current_tile.is_sorted ? parameters.values[1] : parameters.values[0]) + current_tile.begin;
  Value thread_values[tile_items_per_thread];
  load_thread_items(thread_values, input, current_tile.size);
  __syncthreads();

  heads.flag_heads(keys);
  __syncthreads();
  if (threadIdx.x < warp_size)
    heads.scan_heads(current_tile, parameters.keep_duplicates, parameters.lookback);
  __syncthreads();
  if (blockIdx.x + 1 == gridDim.x && threadIdx.x == 0) {
    parameters.writer.status->output_count = heads.output_offset + heads.head_count;
  }
  write_cols(parameters, current_tile, keys, heads);
  write_offsets(parameters, current_tile, keys, heads);
  __syncthreads();

  auto* const values = reinterpret_cast<Value*>(keys);
#pragma unroll
  for (unsigned j = 0; j < tile_items_per_thread; ++j) {
    const unsigned slot = get_thread_slot(j);
    if (slot < current_tile.size)
      values[current_tile.is_sorted ? slot : sorter.sorted_slot[slot]] = thread_values[j];
  }
  __syncthreads();
  // `sorted_slot` is no longer needed, so its storage is reused for the head slots.
  write_values(parameters, current_tile, values, heads, sorter.sorted_slot);
}

/// Copies the status to the host, writes the deferred gaps, and adds the sums of duplicates that
/// cross tile boundaries.
template <class Value>
__global__ void __launch_bounds__(default_block_threads, 2)
    finalize_output(row_offset_writer writer, carry_sum_table<Value> carries, Value* out_values) {
  if (get_global_thread_index() == 0) writer.host_status->status = *writer.status;
  if (writer.status->invalid_entry_complement != 0) return;
  writer.write_deferred_gaps();
  if (get_global_thread_index() < carries.slot_count)
    carries.add_to_output(get_global_thread_index(), out_values);
}

}  // namespace gputime::kernels::coo
