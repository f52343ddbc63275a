// One stable radix partitioning pass. Unlike CUB's, it can read coordinates directly and take the
// digit from a bucket index.
#pragma once

#include <cstddef>

#include "bucket_layout.cuh"
#include "digit_counters.cuh"
#include "keys.hpp"
#include "thread_primitives.cuh"

namespace gputime::kernels::coo {

/// The digit of the pass that reads the input: the low digit of the bucket index, or the lowest
/// digit of the key if `map` has no buckets.
struct first_pass_digit_extractor {
  key_format format;
  bucket_map map;

  __device__ unsigned operator()(sort_key packed) const {
    return map.bucket_count == 0 ? format.get_lowest_digit(packed)
                                 : map.get_low_digit(map.get_bucket(packed));
  }
};

/// The high digit of the bucket index, or `oversized_digit` for an oversized bucket.
struct second_pass_digit_extractor {
  const bucket_layout* layout;
  bucket_map map;

  __device__ unsigned operator()(sort_key packed) const {
    const unsigned bucket = map.get_bucket(packed);
    return __ldg(
        &layout->second_pass_digits[map.get_low_digit(bucket)][bucket >> map.low_digit_bits]);
  }
};

/// One digit's column of a zero-initialized table, with which each block computes its output offset
/// from the preceding blocks by decoupled look-back. Like CUB's scans, it assumes that blocks start
/// in index order.
class digit_lookback_column {
 public:
  __device__ digit_lookback_column(unsigned* table, unsigned digit) : column_{table + digit} {}

  __device__ void publish_count(unsigned count) const {
    get_block_state(blockIdx.x) = count | aggregate_flag;
  }

  __device__ unsigned resolve_output_offset(unsigned count, unsigned digit_offset) const {
    unsigned offset = 0;
    unsigned predecessor_state = 0;
    for (unsigned block = blockIdx.x; predecessor_state < prefix_flag;) {
      predecessor_state = block > 0 ? get_block_state(block - 1) : digit_offset | prefix_flag;
      offset += predecessor_state % aggregate_flag;
      if (predecessor_state != 0) --block;
    }
    get_block_state(blockIdx.x) = (offset + count) | prefix_flag;
    return offset;
  }

 private:
  /// The lower bits hold the count of this block alone.
  static constexpr unsigned aggregate_flag = 1U << 30U;
  /// The lower bits hold the output offset at which this block's entries end.
  static constexpr unsigned prefix_flag = 1U << 31U;

  [[nodiscard]] __device__ volatile unsigned& get_block_state(std::size_t block) const {
    return column_[block * radix_size];
  }

  volatile unsigned* column_;
};

/// Each block sorts its entries by digit in shared memory, so that it writes long contiguous runs.
/// `nnz` must be at least the number of entries per block.
template <class Keys, class DigitExtractor, class Word>
__global__ void __launch_bounds__(max_partition_threads, 1)
    partition_entries(Keys keys, const Word* values, unsigned nnz, DigitExtractor extract_digit,
                      const unsigned* digit_offsets, unsigned* lookback_table, sort_key* out_keys,
                      Word* out_values) {
  constexpr unsigned items_per_thread = get_partition_items_per_thread(sizeof(Word));
  const unsigned block_entry_count = blockDim.x * items_per_thread;
  __shared__ unsigned slot_to_output[radix_size];
  __shared__ block_exclusive_sum<max_partition_threads> prefix_sum;
  extern __shared__ sort_key staged_keys[];
  auto* const staged_values = reinterpret_cast<Word*>(staged_keys + block_entry_count);
  const digit_counters<unsigned> counters{
      reinterpret_cast<unsigned*>(staged_values + block_entry_count), blockDim.x / warp_size};

  // The last block overlaps its predecessor so that it is full. The overlapping entries take the
  // first slots, which are not written out.
  const unsigned begin = min(blockIdx.x * block_entry_count, nnz - block_entry_count);
  const unsigned overlap_count = blockIdx.x * block_entry_count - begin;
  const unsigned index_in_block =
      threadIdx.x / warp_size * warp_size * items_per_thread + get_lane_index();
  const std::size_t first_entry = begin + index_in_block;
  sort_key thread_keys[items_per_thread];
  Word thread_values[items_per_thread];
#pragma unroll
  for (std::size_t j = 0; j < items_per_thread; ++j)
    thread_keys[j] = keys[first_entry + j * warp_size];
#pragma unroll
  for (std::size_t j = 0; j < items_per_thread; ++j)
    thread_values[j] = values[first_entry + j * warp_size];

  counters.clear();
  unsigned thread_digits[items_per_thread / 4]{};  // Four digits per register.
#pragma unroll
  for (unsigned j = 0; j < items_per_thread; ++j) {
    unsigned digit = extract_digit(thread_keys[j]);
    if (index_in_block + j * warp_size < overlap_count) digit = 0;
    atomicAdd(&counters[digit], 1);
    thread_digits[j / 4] = __byte_perm(thread_digits[j / 4], digit, 0x4321);
  }
  __syncthreads();

  const bool owns_digit = threadIdx.x < radix_size;
  const digit_lookback_column lookback{lookback_table, threadIdx.x % radix_size};
  const unsigned count = counters.get_block_total();
  if (owns_digit) lookback.publish_count(count);
  const unsigned first_slot = prefix_sum.compute_prefix(count);
  counters.convert_to_offsets(first_slot);
  __syncthreads();

#pragma unroll
  for (unsigned j = 0; j < items_per_thread; ++j) {
    const unsigned digit = __byte_perm(thread_digits[j / 4], 0, 0x4440 + j % 4);
    const unsigned slot = counters.fetch_and_increment(digit);
    staged_keys[slot] = thread_keys[j] | digit;  // The padding bits hold the digit.
    staged_values[slot] = thread_values[j];
  }
  if (owns_digit) {
    const unsigned first_output = lookback.resolve_output_offset(count, digit_offsets[threadIdx.x]);
    slot_to_output[threadIdx.x] = first_output - max(first_slot, overlap_count);
  }
  __syncthreads();

#pragma unroll
  for (unsigned j = 0; j < items_per_thread; ++j) {
    // Clamping is faster than a branch.
    const unsigned slot = max(j * blockDim.x + threadIdx.x, overlap_count);
    const sort_key tagged_key = staged_keys[slot];
    const unsigned output_index = slot_to_output[tagged_key % radix_size] + slot;
    out_keys[output_index] = tagged_key - tagged_key % radix_size;
    out_values[output_index] = staged_values[slot];
  }
}

}  // namespace gputime::kernels::coo
