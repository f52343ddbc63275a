// A wrapper for CUB's radix sort, which has its own translation unit because it is slow to compile.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "keys.hpp"

namespace gputime::kernels::coo {

/// Parallel arrays of keys and values. Values are moved as unsigned words of the same size.
template <class Word>
struct entry_arrays {
  sort_key* keys;
  Word* values;
};

struct radix_sort_request {
  std::int64_t first;
  std::int64_t count;
  int lowest_bit;
  void* scratch;  ///< If null, nothing is sorted and `scratch_bytes` is set.
  std::size_t scratch_bytes;
};

/// Stably sorts the range of `data` that `request` selects, with `alternate` as the second buffer.
/// Swaps `data` and `alternate` if the result is in the latter.
template <class Word>
void radix_sort(entry_arrays<Word>& data, entry_arrays<Word>& alternate,
                radix_sort_request& request, cudaStream_t stream);

}  // namespace gputime::kernels::coo
