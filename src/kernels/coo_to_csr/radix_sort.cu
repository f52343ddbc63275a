#include "radix_sort.hpp"

#include <gputime/kernels/detail/workspace.hpp>
#include <gputime/prewarm.hpp>  // Registers this file's kernels for prewarming.

#include <cub/device/device_radix_sort.cuh>

#include <utility>

namespace gputime::kernels::coo {

template <class Word>
void radix_sort(entry_arrays<Word>& data, entry_arrays<Word>& alternate,
                radix_sort_request& request, cudaStream_t stream) {
  cub::DoubleBuffer<sort_key> keys{data.keys + request.first, alternate.keys + request.first};
  cub::DoubleBuffer<Word> values{data.values + request.first, alternate.values + request.first};
  GPUTIME_DETAIL_REQUIRE(cub::DeviceRadixSort::SortPairs(request.scratch, request.scratch_bytes,
                                                         keys, values, request.count,
                                                         request.lowest_bit, key_bits, stream));
  if (keys.selector != 0) std::swap(data, alternate);
}

template void radix_sort(entry_arrays<std::uint32_t>&, entry_arrays<std::uint32_t>&,
                         radix_sort_request&, cudaStream_t);
template void radix_sort(entry_arrays<std::uint64_t>&, entry_arrays<std::uint64_t>&,
                         radix_sort_request&, cudaStream_t);

}  // namespace gputime::kernels::coo
