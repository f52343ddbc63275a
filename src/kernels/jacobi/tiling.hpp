// The division of the grid into overlapping tiles. Each sweep invalidates one more cell at each
// edge of a tile, so adjacent tiles overlap by two halos. The fixed boundary invalidates nothing.
#pragma once

#include <cuda_runtime_api.h>

namespace gputime::kernels::stencil {

/// Keeps the indices within a tile far from overflow, because 32-bit indices are much faster.
inline constexpr int max_tile_length = 1 << 24;

/// The indices from `begin` up to but excluding `end`, which is not below `begin`.
struct index_range {
  int begin;
  int end;

  [[nodiscard]] __host__ __device__ constexpr bool contains(int index) const {
    return static_cast<unsigned>(index - begin) < static_cast<unsigned>(end - begin);
  }
};

/// The position of a tile along one axis. All other indices are relative to `origin`.
struct tile_span {
  int origin;      ///< The index in the grid of the first cell that the tile loads.
  int last_index;  ///< The last cell of the grid, or the cell after the tile if that is lower.
  index_range interior;  ///< The cells that a sweep updates.
  index_range owned;     ///< The cells that the tile stores and includes in the residual.
};

/// The tiles along one axis. `tile_length` must exceed twice `halo_width`.
struct axis_tiling {
  int cell_count;
  int tile_length;
  int halo_width;

  [[nodiscard]] __host__ __device__ constexpr int get_stride() const {
    return tile_length - 2 * halo_width;
  }

 protected:
  /// Returns the number of tiles, given that the first can own `first_length` cells.
  [[nodiscard]] constexpr int count_tiles(int first_length) const {
    return cell_count <= first_length ? 1 : (cell_count - first_length - 1) / get_stride() + 2;
  }

  [[nodiscard]] __host__ __device__ constexpr tile_span make_span(int origin,
                                                                  index_range owned) const {
    const int last_index = clamp_to_grid(origin + 1, tile_length);
    return {origin,
            last_index,
            {origin == 0 ? 1 : 0, last_index},
            {owned.begin, clamp_to_grid(origin, owned.end)}};
  }

 private:
  [[nodiscard]] __host__ __device__ constexpr int clamp_to_grid(int origin, int length) const {
    return cell_count - origin < length ? cell_count - origin : length;
  }
};

/// The last tile is moved left so that it ends with the grid. Only the first and last columns of a
/// tile can then be on the boundary, unless the grid is narrower than one tile.
struct x_tiling : axis_tiling {
  [[nodiscard]] constexpr int get_tile_count() const { return count_tiles(tile_length); }

  [[nodiscard]] __host__ __device__ constexpr tile_span get_span(int tile_index) const {
    const int origin = tile_index * get_stride();
    const int overhang = tile_length - (cell_count - origin);
    const int shift = tile_index > 0 && overhang > 0 ? overhang : 0;
    return make_span(origin - shift, {tile_index == 0 ? 0 : halo_width + shift,
                                      overhang >= 0 ? tile_length : tile_length - halo_width});
  }
};

/// A tile's rows move up by one in each sweep, so the last tile needs its lower halo too.
struct y_tiling : axis_tiling {
  [[nodiscard]] constexpr int get_tile_count() const {
    return count_tiles(tile_length - halo_width);
  }

  [[nodiscard]] __host__ __device__ constexpr tile_span get_span(int tile_index) const {
    return make_span(tile_index * get_stride(),
                     {tile_index == 0 ? 0 : halo_width, tile_length - halo_width});
  }
};

}  // namespace gputime::kernels::stencil
