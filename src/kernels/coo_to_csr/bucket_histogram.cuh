// The first pass over the input (the region "survey"): validates the indices and counts the entries
// of each bucket.
#pragma once

#include "input.cuh"
#include "keys.hpp"
#include "status.cuh"

namespace gputime::kernels::coo {

/// Computes two histograms in `counts`: first `radix_size` counters for the lowest digit of the
/// key, then one counter per bucket of `map`.
template <class Index>
__global__ void __launch_bounds__(histogram_threads)
    compute_bucket_histogram(coordinate_input<Index> input, unsigned nnz, bucket_map map,
                             unsigned* counts, conversion_status* status) {
  extern __shared__ unsigned block_counts[];
  const unsigned counter_count = radix_size + map.bucket_count;
  for (unsigned i = threadIdx.x; i < counter_count; i += histogram_threads) block_counts[i] = 0;
  __syncthreads();

  constexpr unsigned entries_per_iteration = histogram_threads * histogram_items_per_thread;
  unsigned first_invalid = nnz;
  for (unsigned first = blockIdx.x * entries_per_iteration + threadIdx.x; first < nnz;
       first += gridDim.x * entries_per_iteration) {
    Index row[histogram_items_per_thread];
    Index col[histogram_items_per_thread];
#pragma unroll
    for (unsigned j = 0; j < histogram_items_per_thread; ++j) {
      const unsigned i = min(first + j * histogram_threads, nnz - 1);
      row[j] = input.row[i];
      col[j] = input.col[i];
    }
#pragma unroll
    for (unsigned j = 0; j < histogram_items_per_thread; ++j) {
      const unsigned i = first + j * histogram_threads;
      if (i < nnz && input.is_in_range(row[j], col[j])) {
        const sort_key packed = input.pack(row[j], col[j]);
        atomicAdd(&block_counts[input.format.get_lowest_digit(packed)], 1);
        atomicAdd(&block_counts[radix_size + map.get_bucket(packed)], 1);
      } else {
        first_invalid = min(first_invalid, i);
      }
    }
  }
  if (first_invalid < nnz) status->record_invalid_entry(first_invalid);

  __syncthreads();
  for (unsigned i = threadIdx.x; i < counter_count; i += histogram_threads) {
    if (block_counts[i] != 0) atomicAdd(&counts[i], block_counts[i]);
  }
}

}  // namespace gputime::kernels::coo
