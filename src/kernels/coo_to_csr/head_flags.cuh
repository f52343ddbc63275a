// Head flags, which assign each output entry its index, within a tile and across tiles.
#pragma once

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include <cstdint>

#include "keys.hpp"
#include "thread_primitives.cuh"
#include "tile_boundaries.cuh"

namespace gputime::kernels::coo {

/// Flags the heads of a tile (the slots that begin an output entry) and computes their output
/// indices. The slot after the tile's last is flagged too, as a sentinel.
struct tile_head_flags {
  static constexpr unsigned word_count = tile_slots / warp_size;

  struct alignas(8) flag_word {
    unsigned flags;
    unsigned head_prefix;
  };

  flag_word flag_words[word_count];
  unsigned head_count;
  std::int64_t output_offset;
  cub::WarpScan<unsigned>::TempStorage scan_scratch;
  cub::WarpReduce<std::uint64_t>::TempStorage reduce_scratch;

  /// Step 1, called by the whole block: flags each slot whose key differs from the previous slot's.
  __device__ void flag_heads(const sort_key* keys) {
    flag_word* const warp_words = flag_words + threadIdx.x / warp_size;
#pragma unroll
    for (unsigned j = 0; j < tile_items_per_thread; ++j) {
      const sort_key previous_key =
          keys[j > 0 ? get_thread_slot(j) - 1 : max(get_thread_slot(j), 1U) - 1];
      const unsigned flags =
          __ballot_sync(full_warp_mask, keys[get_thread_slot(j)] != previous_key);
      if (get_lane_index() == 0) warp_words[j * tile_threads / warp_size].flags = flags;
    }
  }

  /// Step 2, called by one warp: computes the prefix counts, `head_count` and `output_offset`.
  /// `lookback` has one word per tile, initially zero.
  __device__ void scan_heads(const tile& current_tile, bool keep_duplicates,
                             volatile std::uint64_t* lookback) {
    constexpr unsigned words_per_lane = word_count / warp_size;
    const unsigned first_word = get_lane_index() * words_per_lane;
    const unsigned last_word = current_tile.size / warp_size;
    const unsigned end_flag = 1U << current_tile.size % warp_size;
    unsigned flags[words_per_lane];
    unsigned lane_heads = 0;
#pragma unroll
    for (unsigned j = 0; j < words_per_lane; ++j) {
      flags[j] = keep_duplicates ? full_warp_mask : flag_words[first_word + j].flags;
      if (first_word + j == 0 && !current_tile.starts_with_duplicate) flags[j] |= 1U;
      if (first_word + j == last_word) flags[j] = (flags[j] & (end_flag - 1)) | end_flag;
      if (first_word + j > last_word) flags[j] = 0;
      lane_heads += __popc(flags[j]);
    }
    unsigned head_prefix = 0;
    unsigned total_heads = 0;
    cub::WarpScan<unsigned>{scan_scratch}.ExclusiveSum(lane_heads, head_prefix, total_heads);
#pragma unroll
    for (unsigned j = 0; j < words_per_lane; ++j) {
      flag_words[first_word + j] = {flags[j], head_prefix};
      head_prefix += __popc(flags[j]);
    }
    if (get_lane_index() == 0) head_count = total_heads - 1;
    resolve_output_offset(lookback, total_heads - 1);
  }

  [[nodiscard]] __device__ bool is_head(unsigned slot) const {
    return (flag_words[slot / warp_size].flags >> slot % warp_size & 1U) != 0;
  }

  /// Returns the number of heads in this tile before `slot`.
  [[nodiscard]] __device__ unsigned count_heads_before(unsigned slot) const {
    const flag_word slot_word = flag_words[slot / warp_size];
    return slot_word.head_prefix + __popc(slot_word.flags & ((1U << slot % warp_size) - 1));
  }

  /// Writes the slot of each head, and then the sentinel's, to `slots`. Called by the whole block.
  __device__ void list_head_slots(unsigned tile_size, std::uint16_t* slots) const {
#pragma unroll 4
    for (unsigned slot = threadIdx.x; slot <= tile_size; slot += tile_threads) {
      if (is_head(slot)) slots[count_heads_before(slot)] = static_cast<std::uint16_t>(slot);
    }
  }

 private:
  /// Decoupled look-back: sums the head counts of preceding tiles, back to the nearest tile that
  /// has published its inclusive prefix.
  __device__ void resolve_output_offset(volatile std::uint64_t* lookback, unsigned tile_total) {
    constexpr std::uint64_t aggregate_flag = std::uint64_t{1} << 62U;
    constexpr std::uint64_t prefix_flag = std::uint64_t{1} << 63U;
    if (get_lane_index() == 0) lookback[blockIdx.x] = tile_total | aggregate_flag;
    std::uint64_t sum = 0;
    unsigned prefix_lanes = 0;
    for (int predecessor = static_cast<int>(blockIdx.x - 1 - get_lane_index()); prefix_lanes == 0;
         predecessor -= warpSize) {
      std::uint64_t predecessor_state = 0;
      unsigned required_lanes = 0;
      do {
        predecessor_state = predecessor >= 0 ? lookback[predecessor] : prefix_flag;
        prefix_lanes = __ballot_sync(full_warp_mask, predecessor_state >= prefix_flag);
        required_lanes = prefix_lanes ^ (prefix_lanes - 1);
      } while ((__ballot_sync(full_warp_mask, predecessor_state == 0) & required_lanes) != 0);
      if ((required_lanes >> get_lane_index() & 1U) != 0) sum += predecessor_state % aggregate_flag;
    }
    sum = cub::WarpReduce<std::uint64_t>{reduce_scratch}.Sum(sum);
    if (get_lane_index() != 0) return;
    lookback[blockIdx.x] = (sum + tile_total) | prefix_flag;
    output_offset = static_cast<std::int64_t>(sum);
  }
};

}  // namespace gputime::kernels::coo
