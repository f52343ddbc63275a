// Moves the patches of a warp between the grid and registers.
#pragma once

#include <cstdint>
#include <type_traits>

#include "patch.cuh"
#include "tiling.hpp"

namespace gputime::kernels::stencil {

template <class Patch>
class patch_transfer {
  using T = typename Patch::cell_type;
  using row = typename Patch::row;
  using vector_type = typename Patch::vector_type;

 public:
  /// `has_aligned_rows` means that every row of both grids begins at a multiple of 16 bytes.
  __device__ patch_transfer(const tile_span& x_span, const tile_span& y_span, std::int64_t nx,
                            bool has_aligned_rows)
      : x_span_{x_span},
        y_span_{y_span},
        nx_{static_cast<int>(nx)},
        has_aligned_rows_{has_aligned_rows} {}

  /// Loads the tile's rows from `y` on. A cell outside the grid gets the value of a cell inside it.
  __device__ void load(Patch& cells, const T* grid, int y) const {
    const int first_row = min(y, y_span_.last_index);
    const int last_r = y_span_.last_index - first_row;
    const T* const source = get_tile_row(grid, first_row);
    const int x = get_lane_index() * Patch::width;
    if (has_aligned_rows_) {
      const T* const column = source + clamp_column(x, vector_type::length);
#pragma unroll
      for (int r = 0; r < Patch::height; ++r)
        cells.rows[r] = *reinterpret_cast<const row*>(add_rows(column, r, last_r));
    } else {
#pragma unroll
      for (int i = 0; i < Patch::height * Patch::width; ++i) {
        const int r = i / Patch::width;
        const int c = i % Patch::width;
        cells.rows[r][c] = *add_rows(source + clamp_column(x + c, 1), r, last_r);
      }
    }
  }

  /// Stores the owned cells to the tile's rows from `y` on. `buffer` is shared memory for two rows
  /// per lane.
  __device__ void store(const Patch& cells, T* grid, int y, row* buffer) const {
    T* const destination = get_tile_row(grid, y);
    if (!has_aligned_rows_) {
      store_transposed<T>(cells, destination, y, buffer);
    } else if constexpr (Patch::vectors_per_row > 2) {
      store_transposed<vector_type>(cells, destination, y, buffer);
    } else {
      store_directly(cells, destination, y);
    }
  }

 private:
  template <class Cell>
  __device__ Cell* get_tile_row(Cell* grid, int y) const {
    return grid + (std::int64_t{y_span_.origin} + y) * nx_ + x_span_.origin;
  }

  /// Returns the address `min(r, last_r)` rows below `cell`, with one multiply-add.
  template <class Cell>
  __device__ Cell* add_rows(Cell* cell, int r, int last_r = Patch::height) const {
    using byte = std::conditional_t<std::is_const_v<Cell>, const char, char>;
    constexpr int cell_bytes = sizeof(T);
    const auto column_bytes = static_cast<unsigned>(min(r * cell_bytes, last_r * cell_bytes));
    return reinterpret_cast<Cell*>(reinterpret_cast<byte*>(cell) +
                                   std::uint64_t{column_bytes} * static_cast<unsigned>(nx_));
  }

  /// Returns the nearest column of the tile from which `length` cells are in the grid.
  [[nodiscard]] __device__ int clamp_column(int x, int length) const {
    return Patch::vectors_per_row > 1 ? x : min(x, nx_ - length);
  }

  __device__ void store_directly(const Patch& cells, T* destination, int y) const {
    const int x = get_lane_index() * Patch::width;
#pragma unroll
    for (int r = 0; r < Patch::height; ++r) {
#pragma unroll
      for (int v = 0; v < Patch::vectors_per_row; ++v) {
        const int c = v * vector_type::length;
        store_if_owned(cells.rows[r].vectors[v], add_rows(destination + x, r) + c, x + c, y + r);
      }
    }
  }

  /// Passes each row through `buffer`, so that adjacent lanes store adjacent values of type `Unit`.
  template <class Unit>
  __device__ void store_transposed(const Patch& cells, T* destination, int y, row* buffer) const {
    constexpr int unit_length = std::is_same_v<Unit, T> ? 1 : vector_type::length;
    const int x = get_lane_index() * unit_length;
    __syncwarp();
#pragma unroll
    for (int r = 0; r < Patch::height; ++r) {
      row* const buffer_row = buffer + r % 2 * warp_size;
      buffer_row[get_lane_index()] = cells.rows[r];
      __syncwarp();
#pragma unroll
      for (int offset = 0; offset < Patch::tile_width; offset += warp_size * unit_length) {
        const Unit unit =
            *reinterpret_cast<const Unit*>(reinterpret_cast<const T*>(buffer_row) + x + offset);
        store_if_owned(unit, add_rows(destination + x, r) + offset, x + offset, y + r);
      }
    }
    __syncwarp();
  }

  template <class Unit>
  __device__ void store_if_owned(const Unit& unit, T* destination, int x, int y) const {
    const bool is_owned_column = x_span_.owned.contains(x);
    if (y_span_.owned.contains(y) && is_owned_column) *reinterpret_cast<Unit*>(destination) = unit;
  }

  tile_span x_span_;
  tile_span y_span_;
  int nx_;
  bool has_aligned_rows_;
};

}  // namespace gputime::kernels::stencil
