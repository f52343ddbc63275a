// Reads, validates and packs the caller's coordinates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "integer_algorithms.hpp"
#include "keys.hpp"
#include "status.cuh"
#include "thread_primitives.cuh"

namespace gputime::kernels::coo {

/// Returns `index - base`. An index below `base` wraps to a value out of range for any matrix.
template <class Index>
__device__ std::uint64_t to_zero_based(Index index, int base) {
  using unsigned_index = std::make_unsigned_t<Index>;
  return static_cast<unsigned_index>(index) - static_cast<unsigned_index>(base);
}

template <class Index>
struct coordinate_input {
  const Index* row;
  const Index* col;
  std::uint64_t rows;
  std::uint64_t cols;
  int base;
  key_format format;

  [[nodiscard]] __device__ bool is_in_range(Index row_index, Index col_index) const {
    return to_zero_based(row_index, base) < rows && to_zero_based(col_index, base) < cols;
  }
  [[nodiscard]] __device__ sort_key pack(Index row_index, Index col_index) const {
    return format.pack(to_zero_based(row_index, base), to_zero_based(col_index, base));
  }
  __device__ sort_key operator[](std::size_t entry) const { return pack(row[entry], col[entry]); }
};

/// Validates the entries and copies their keys and values for sorting. `sorted_cols` is null unless
/// keys hold column ranks.
template <class Index, class Word>
__global__ void pack_entries(coordinate_input<Index> input, const Word* values, std::int64_t nnz,
                             const sort_key* sorted_cols, sort_key* out_keys, Word* out_values,
                             conversion_status* status) {
  const std::int64_t i = get_global_thread_index();
  if (i >= nnz) return;
  const Index row = input.row[i];
  const Index col = input.col[i];
  out_values[i] = values[i];
  if (!input.is_in_range(row, col)) status->record_invalid_entry(i);
  const sort_key column = to_zero_based(col, input.base);
  const auto is_not_less = [&](sort_key rank) { return sorted_cols[rank] >= column; };
  out_keys[i] = input.format.pack(
      to_zero_based(row, input.base),
      sorted_cols == nullptr
          ? column
          : find_first_true(sort_key{0}, static_cast<sort_key>(nnz), is_not_less));
}

template <class Index>
__global__ void copy_columns(coordinate_input<Index> input, std::int64_t nnz, sort_key* out_cols) {
  const std::int64_t i = get_global_thread_index();
  if (i < nnz) out_cols[i] = to_zero_based(input.col[i], input.base);
}

}  // namespace gputime::kernels::coo
