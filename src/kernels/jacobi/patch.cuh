// A patch: the cells that one thread keeps in registers. The lanes of a warp hold horizontally
// adjacent patches.
#pragma once

#include "arithmetic.cuh"
#include "warp.cuh"

namespace gputime::kernels::stencil {

/// The cells of one 16-byte load or store.
template <class T>
struct alignas(16) cell_vector {
  static constexpr int length = 16 / sizeof(T);
  T cells[length];
};

/// Loops over a patch must be unrolled, because registers cannot be indexed at run time.
template <class T, int Width, int Height>
struct patch {
  using cell_type = T;
  using vector_type = cell_vector<T>;
  static constexpr int width = Width;
  static constexpr int height = Height;
  static constexpr int vectors_per_row = width / vector_type::length;
  static constexpr int tile_width = width * warp_size;
  static_assert(width % vector_type::length == 0);
  static_assert(height <= 32, "a row mask has one bit per row");

  struct row {
    vector_type vectors[vectors_per_row];

    __device__ T& operator[](int c) {
      return vectors[c / vector_type::length].cells[c % vector_type::length];
    }
    __device__ const T& operator[](int c) const {
      return vectors[c / vector_type::length].cells[c % vector_type::length];
    }
  };

  row rows[height];

  template <class Visitor>
  __device__ void for_each_cell(const Visitor& visit) {
#pragma unroll
    for (int i = 0; i < height * width; ++i) visit(rows[i / width][i % width]);
  }

  /// Performs one sweep, which moves the patch up by one row of the grid. Each result overwrites
  /// its south neighbor, which nothing else still needs, and the patch depends only on the two rows
  /// above it. All threads of the block must call it.
  ///
  /// `update(r, c, sum, previous)` returns the new value for row `r` and column `c`, given the sum
  /// of that cell's four neighbors and its previous value.
  template <class Exchange, class Update>
  __device__ void sweep(Exchange& exchange, const Update& update) {
    // The rows from above are requested two rows before their use, to hide the latency.
    constexpr int receiving_row = 3;
    exchange.send(rows[height - 2], rows[height - 1]);
    row above[2];
#pragma unroll
    for (int r = height - 1; r >= 0; --r) {
      if (r == receiving_row) exchange.receive(above[0], above[1]);
      const row& north = r >= 2 ? rows[r - 2] : above[r];
      const row& center = r >= 1 ? rows[r - 1] : above[1];
      const T left = __shfl_up_sync(full_warp_mask, center[width - 1], 1);
      const T right = __shfl_down_sync(full_warp_mask, center[0], 1);
#pragma unroll
      for (int c = width - 1; c >= 0; --c) {
        const T vertical_sum = add(north[c], rows[r][c]);
        const T horizontal_sum =
            add(c + 1 < width ? center[c + 1] : right, c > 0 ? center[c - 1] : left);
        rows[r][c] = update(r, c, add(horizontal_sum, vertical_sum), center[c]);
      }
    }
  }
};

}  // namespace gputime::kernels::stencil
