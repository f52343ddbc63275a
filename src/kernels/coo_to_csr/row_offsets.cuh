// Writes the CSR row offsets. The first entry of each row writes the offset of that row and of the
// empty rows before it.
#pragma once

#include <cstdint>
#include <cstring>

#include "input.cuh"
#include "integer_algorithms.hpp"
#include "status.cuh"

namespace gputime::kernels::coo {

/// An output array of 32-bit or 64-bit indices. The width is a run-time value, so that one kernel
/// instantiation serves both.
struct index_output_array {
  void* data;
  bool is_64_bit;
  int base;

  [[nodiscard]] __device__ index_output_array advance_by(std::int64_t count) const {
    return {static_cast<char*>(data) + count * (is_64_bit ? 8 : 4), is_64_bit, base};
  }

  __device__ void store(std::int64_t index, std::int64_t zero_based_value) const {
    if (is_64_bit) {
      static_cast<std::int64_t*>(data)[index] = zero_based_value + base;
    } else {
      static_cast<std::int32_t*>(data)[index] = static_cast<std::int32_t>(zero_based_value + base);
    }
  }
};

/// The rows [first_row, end_row), which all have the same offset.
struct row_gap {
  std::int64_t first_row;
  std::int64_t end_row;
  std::int64_t offset;
};

struct row_offset_writer {
  index_output_array offsets;
  row_gap* deferred_gaps;
  unsigned long long gap_capacity;  ///< Only unsorted row indices can produce more chunks.
  conversion_status* status;
  mapped_host_status* host_status;

  /// Writes the offsets of `gap`. A gap of more than `max_inline_gap_rows` rows is instead
  /// appended, in chunks, to `deferred_gaps`.
  __device__ void write_gap(const row_gap& gap) const {
    if (gap.end_row - gap.first_row <= max_inline_gap_rows) {
#pragma unroll 1
      for (std::int64_t row = gap.first_row; row < gap.end_row; ++row)
        offsets.store(row, gap.offset);
      return;
    }
    const auto chunk_count =
        static_cast<unsigned long long>(ceil_div(gap.end_row - gap.first_row, gap_chunk_rows));
    unsigned long long slot = atomicAdd(&status->gap_chunk_count, chunk_count);
    if (slot == 0) host_status->needs_finalization = true;
#pragma unroll 1
    for (std::int64_t row = gap.first_row; row < gap.end_row && slot < gap_capacity;
         row += gap_chunk_rows) {
      deferred_gaps[slot++] = {row, min(row + gap_chunk_rows, gap.end_row), gap.offset};
    }
  }

  /// Writes the offsets of `deferred_gaps`. Called by the whole grid of a later kernel.
  __device__ void write_deferred_gaps() const {
    for (unsigned long long slot = blockIdx.x; slot < status->gap_chunk_count; slot += gridDim.x) {
      const row_gap gap = deferred_gaps[slot];
      for (std::int64_t row = gap.first_row + threadIdx.x; row < gap.end_row; row += blockDim.x) {
        offsets.store(row, gap.offset);
      }
    }
  }
};

template <class Index>
inline constexpr int compress_items_per_thread =
    compress_vectors_per_thread * sizeof(int4) / sizeof(Index);

/// Computes row offsets from sorted row indices. Each thread reads consecutive entries, starting at
/// an aligned address. A virtual entry at index `nnz`, in row `rows`, writes the final offsets.
template <class Index>
__global__ void __launch_bounds__(compress_threads)
    compress_rows(const Index* __restrict__ row, std::int64_t nnz, std::uint64_t rows,
                  row_offset_writer writer) {
  constexpr int items_per_thread = compress_items_per_thread<Index>;
  const auto misalignment = reinterpret_cast<std::uintptr_t>(row) % sizeof(int4) / sizeof(Index);
  const std::int64_t first =
      get_global_thread_index() * items_per_thread - static_cast<std::int64_t>(misalignment);

  // An entry in the same row as its predecessor writes nothing, and cannot be the first invalid
  // entry.
  unsigned row_change_mask = (1U << items_per_thread) - 1;
  if (first > 0 && first + items_per_thread <= nnz) {
    int4 vectors[compress_vectors_per_thread];
#pragma unroll
    for (unsigned j = 0; j < compress_vectors_per_thread; ++j) {
      vectors[j] = reinterpret_cast<const int4*>(row + first)[j];
    }
    Index thread_rows[items_per_thread];
    memcpy(thread_rows, vectors, sizeof thread_rows);
    row_change_mask = thread_rows[0] != row[first - 1];
#pragma unroll
    for (int j = 1; j < items_per_thread; ++j)
      row_change_mask |= unsigned{thread_rows[j] != thread_rows[j - 1]} << j;
  }

  for (; row_change_mask != 0; row_change_mask &= row_change_mask - 1) {
    const std::int64_t i = first + __ffs(static_cast<int>(row_change_mask)) - 1;
    if (i < 0 || i > nnz) continue;
    const std::uint64_t previous_row = i > 0 ? to_zero_based(row[i - 1], writer.offsets.base) : 0;
    const std::uint64_t current_row = i < nnz ? to_zero_based(row[i], writer.offsets.base) : rows;
    if (current_row < previous_row || (i < nnz && current_row >= rows)) {
      if (writer.status->record_invalid_entry(i)) writer.host_status->needs_finalization = true;
      return;
    }
    writer.write_gap({i > 0 ? static_cast<std::int64_t>(previous_row) + 1 : 0,
                      static_cast<std::int64_t>(current_row) + 1, i});
  }
}

}  // namespace gputime::kernels::coo
