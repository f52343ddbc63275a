// Passes the last two rows of each warp to the warp below it, once per sweep. The rows of the last
// warp stay in shared memory until the first warp needs them for the next chunk, so the chunks of a
// tile need no halo between them.
#pragma once

#include "patch.cuh"

namespace gputime::kernels::stencil {

/// A ring buffer of `sweep_count + warp_count` slots. A warp writes to its current slot, advances,
/// and reads what the warp above wrote. It thus overwrites only the slot that it last read, and one
/// barrier per sweep is enough. The first chunk reads slots that nothing wrote; they affect only
/// rows of the halo and rows above the grid.
template <class Patch>
class row_exchange {
 public:
  using row = typename Patch::row;

  __device__ row_exchange(void* shared_memory, int slot_count, int warp_index)
      : ring_bytes_{slot_count * slot_bytes},
        end_address_{assume_uniform(static_cast<int>(__cvta_generic_to_shared(shared_memory))) +
                     ring_bytes_},
        address_{end_address_ - (warp_index + 1) * slot_bytes + get_lane_offset()} {}

  __device__ void send(const row& upper, const row& lower) {
#pragma unroll
    for (int v = 0; v < Patch::vectors_per_row; ++v) {
      get_vector(address_, v) = upper.vectors[v];
      get_vector(address_, Patch::vectors_per_row + v) = lower.vectors[v];
    }
    address_ = get_next_address(address_);
  }

  /// All threads of the block must call it, though not all from the same instruction.
  __device__ void receive(row& upper, row& lower) const {
    __barrier_sync(0);
#pragma unroll
    for (int v = 0; v < Patch::vectors_per_row; ++v) {
      lower.vectors[v] = get_vector(address_, Patch::vectors_per_row + v);
      upper.vectors[v] = get_vector(address_, v);
    }
  }

  /// Returns two rows per lane, which the calling warp may use until its next `send`.
  [[nodiscard]] __device__ row* get_free_rows() const {
    return static_cast<row*>(__cvta_shared_to_generic(address_ - get_lane_offset()));
  }

  /// Multiplies the rows that are waiting for each sweep of the next chunk by `get_factor(sweep)`.
  /// Only the first warp may call it.
  template <class GetFactor>
  __device__ void scale_waiting_rows(int sweep_count, const GetFactor& get_factor) {
    int address = address_;
#pragma unroll 1
    for (int sweep = 0; sweep < sweep_count; ++sweep) {
      address = get_next_address(address);
#pragma unroll 1
      for (int v = 0; v < 2 * Patch::vectors_per_row; ++v) {
        for (auto& cell : get_vector(address, v).cells) cell = multiply(cell, get_factor(sweep));
      }
    }
  }

 private:
  using vector_type = typename Patch::vector_type;
  static constexpr int slot_bytes = 2 * warp_size * int{sizeof(row)};

  /// Lanes are interleaved by vector, which avoids bank conflicts.
  __device__ static int get_lane_offset() { return get_lane_index() * int{sizeof(vector_type)}; }
  __device__ static vector_type& get_vector(int address, int vector_index) {
    return static_cast<vector_type(*)[warp_size]>(
        __cvta_shared_to_generic(address))[vector_index][0];
  }

  [[nodiscard]] __device__ int get_next_address(int address) const {
    address += slot_bytes;
    return address >= end_address_ ? address - ring_bytes_ : address;
  }

  int ring_bytes_;
  // Addresses in shared memory. The compiler would recompute a pointer in every sweep.
  int end_address_;
  int address_;  ///< Of the calling lane's first vector in the current slot.
};

}  // namespace gputime::kernels::stencil
