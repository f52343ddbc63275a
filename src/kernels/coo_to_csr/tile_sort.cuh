// The stable sort of one bucket in shared memory. Keys are distributed into bins, and each key is
// ranked by comparison with the few others in its bin. Its input slot, stored in its padding bits,
// breaks ties. If any bin exceeds `max_bin_size`, the bucket is radix sorted instead.
#pragma once

#include <cstdint>

#include "digit_counters.cuh"
#include "keys.hpp"
#include "thread_primitives.cuh"
#include "tile_boundaries.cuh"

namespace gputime::kernels::coo {

/// Loads the calling thread's items of a tile of `size` entries, with all loads in flight at once.
template <class T>
__device__ void load_thread_items(T (&items)[tile_items_per_thread], const T* input,
                                  unsigned size) {
  const T* first_item = input + threadIdx.x;
  // Without this optimization barrier, nvcc recomputes each address from `input`.
  asm("" : "+l"(first_item));
#pragma unroll
  for (unsigned j = 0; j < tile_items_per_thread; ++j) {
    items[j] = get_thread_slot(j) < size ? __ldg(first_item + j * tile_threads) : T{};
  }
}

class tile_sorter {
 public:
  /// Fills `keys` and `sorted_slot`. The whole block must call it, and synchronize afterwards.
  __device__ void sort(const sort_key* input, unsigned size, bucket_map map) {
    key_array thread_keys;
    rank_array ranks;
    load_thread_items(thread_keys, input, size);
    if (compute_bin_offsets(thread_keys, size, map)) {
      rank_in_bins(thread_keys, ranks, size, map);
    } else {
      rank_by_radix_sort(thread_keys, ranks, input, size);
    }
    __syncthreads();
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      if (ranks[j] >= size) break;
      keys[ranks[j]] = thread_keys[j] - thread_keys[j] % tile_slots;
      sorted_slot[thread_keys[j] % tile_slots] = static_cast<std::uint16_t>(ranks[j]);
    }
  }

  sort_key keys[tile_slots];
  union {
    std::uint16_t sorted_slot[tile_slots];  ///< Indexed by input slot.
    alignas(16) unsigned bin_offsets[bins_per_bucket + 4];
    std::uint16_t digit_table[tile_threads / warp_size * radix_size];
  };

 private:
  using key_array = sort_key[tile_items_per_thread];
  using rank_array = unsigned[tile_items_per_thread];

  /// Returns the next free slot of each bin, which is the bin's end once all keys are distributed.
  /// Element -1 is 0.
  __device__ unsigned* get_bin_cursors() { return bin_offsets + 4; }

  /// Sets each bin's cursor to its first slot. Returns whether no bin exceeds `max_bin_size`.
  __device__ bool compute_bin_offsets(const key_array& thread_keys, unsigned size, bucket_map map) {
    constexpr unsigned bins_per_thread = bins_per_bucket / tile_threads;
    unsigned* const thread_cursors = get_bin_cursors() + std::size_t{threadIdx.x} * bins_per_thread;
#pragma unroll
    for (unsigned j = 0; j < bins_per_thread; ++j) thread_cursors[j] = 0;
    if (threadIdx.x == 0) {
      thread_cursors[-1] = 0;
      varying_bits_ = 0;
    }
    __syncthreads();
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      if (get_thread_slot(j) >= size) break;
      atomicAdd(&get_bin_cursors()[map.get_bin(thread_keys[j])], 1);
    }
    __syncthreads();

    unsigned counts[bins_per_thread];
    unsigned total = 0;
    unsigned largest_bin_size = 0;
#pragma unroll
    for (unsigned j = 0; j < bins_per_thread; ++j) {
      counts[j] = thread_cursors[j];
      total += counts[j];
      largest_bin_size = max(largest_bin_size, counts[j]);
    }
    unsigned start = prefix_sum_.compute_prefix(total);
#pragma unroll
    for (unsigned j = 0; j < bins_per_thread; ++j) {
      thread_cursors[j] = start;
      start += counts[j];
    }
    return __syncthreads_and(largest_bin_size <= max_bin_size) != 0;
  }

  __device__ void rank_in_bins(key_array& thread_keys, rank_array& ranks, unsigned size,
                               bucket_map map) {
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      if (get_thread_slot(j) >= size) break;
      keys[atomicAdd(&get_bin_cursors()[map.get_bin(thread_keys[j])], 1)] =
          thread_keys[j] | get_thread_slot(j);
    }
    __syncthreads();
    // Adjacent threads now hold keys of the same bin, so they read the same shared-memory
    // addresses.
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      ranks[j] = size;
      if (get_thread_slot(j) >= size) continue;
      thread_keys[j] = keys[get_thread_slot(j)];
      const unsigned* const bin_end = get_bin_cursors() + map.get_bin(thread_keys[j]);
      ranks[j] = bin_end[-1];
#pragma unroll 1
      for (const sort_key* other_key = keys + bin_end[-1]; other_key != keys + *bin_end;
           ++other_key) {
        if (*other_key < thread_keys[j]) ++ranks[j];
      }
    }
  }

  /// Skips the bits that are equal in all keys. Every warp holds the same number of consecutive
  /// slots.
  __device__ void rank_by_radix_sort(key_array& thread_keys, rank_array& ranks,
                                     const sort_key* input, unsigned size) {
    const unsigned items_per_thread = (size + tile_threads - 1) / tile_threads;
    const unsigned first_slot =
        threadIdx.x / warp_size * warp_size * items_per_thread + get_lane_index();
    sort_key varying_bits = 0;
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      const unsigned slot = first_slot + j * warp_size;
      thread_keys[j] = ~sort_key{0};
      if (j >= items_per_thread || slot >= size) continue;
      varying_bits |= input[slot] ^ input[0];
      thread_keys[j] = input[slot] | slot;
    }
    for (int step = 1; step < warpSize; step *= 2) {
      varying_bits |= __shfl_xor_sync(full_warp_mask, varying_bits, step);
    }
    if (get_lane_index() == 0) atomicOr(&varying_bits_, varying_bits);
    __syncthreads();

    for (varying_bits = varying_bits_; varying_bits != 0;) {
      const int shift =
          min(__ffsll(static_cast<long long>(varying_bits)) - 1, key_bits - digit_bits);
      varying_bits &= ~(sort_key{radix_size - 1} << shift);
      run_radix_pass(thread_keys, items_per_thread, shift);
#pragma unroll
      for (unsigned j = 0; j < tile_items_per_thread; ++j) {
        if (j < items_per_thread) thread_keys[j] = keys[first_slot + j * warp_size];
      }
    }
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j)
      ranks[j] = j < items_per_thread ? first_slot + j * warp_size : size;
  }

  __device__ void run_radix_pass(const key_array& thread_keys, unsigned items_per_thread,
                                 int shift) {
    const auto get_digit = [&](unsigned j) {
      return static_cast<unsigned>(thread_keys[j] >> shift) % radix_size;
    };
    unsigned warp_ranks[tile_items_per_thread / 2]{};  // Two 16-bit ranks per register.
    const digit_counters<std::uint16_t> counters{digit_table, tile_threads / warp_size};
    counters.clear();
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      if (j >= items_per_thread) break;
      warp_ranks[j / 2] |= counters.fetch_and_increment(get_digit(j)) << j % 2 * 16;
    }
    __syncthreads();
    counters.convert_to_offsets(prefix_sum_.compute_prefix(counters.get_block_total()));
    __syncthreads();
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      if (j >= items_per_thread) break;
      keys[counters[get_digit(j)] + (warp_ranks[j / 2] >> j % 2 * 16 & 0xFFFFU)] = thread_keys[j];
    }
    __syncthreads();
  }

  block_exclusive_sum<tile_threads> prefix_sum_;
  unsigned long long varying_bits_;
};

}  // namespace gputime::kernels::coo
