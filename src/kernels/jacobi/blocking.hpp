// The parameters of temporal blocking, and the tiles and shared memory that follow from them.
#pragma once

#include <array>
#include <cstddef>

#include "pass.hpp"
#include "tiling.hpp"

namespace gputime::kernels::stencil {

/// The cells that one thread keeps in registers.
struct patch_shape {
  int width;  ///< A multiple of 16 bytes.
  int height;
  int resident_warp_count;  ///< Per multiprocessor. It limits the registers of a thread.
};

/// The kernel is compiled for each of these shapes, in order of width. Narrow tiles spread a small
/// grid over more multiprocessors; wide tiles spend less of their work on the halo. A shape that
/// is wider than 16 bytes requires a grid that is at least one tile wide.
template <class T>
inline constexpr auto patch_shapes =
    std::to_array<patch_shape>({{4, 8, 16}, {4, 12, 16}, {12, 8, 12}});
template <>
inline constexpr auto patch_shapes<double> =
    std::to_array<patch_shape>({{2, 8, 16}, {4, 8, 16}, {6, 8, 12}, {6, 14, 8}});

struct blocking_parameters {
  std::size_t shape_index;
  int warp_count;   ///< Per chunk, which is per thread block.
  int chunk_count;  ///< Per tile.
  int max_sweeps;   ///< Per pass.
};

template <class T>
constexpr int get_chunk_height(const blocking_parameters& blocking) {
  return patch_shapes<T>[blocking.shape_index].height * blocking.warp_count;
}

/// The halo is rounded up to a multiple of 16 bytes, which keeps the tiles aligned.
template <class T>
constexpr x_tiling make_x_tiling(grid_extent size, const blocking_parameters& blocking,
                                 int sweep_count) {
  constexpr int alignment = 16 / sizeof(T);
  return {{static_cast<int>(size.nx), patch_shapes<T>[blocking.shape_index].width * warp_size,
           (sweep_count + alignment - 1) / alignment * alignment}};
}

template <class T>
constexpr y_tiling make_y_tiling(grid_extent size, const blocking_parameters& blocking,
                                 int sweep_count) {
  return {{static_cast<int>(size.ny), get_chunk_height<T>(blocking) * blocking.chunk_count,
           sweep_count}};
}

/// Returns the size of a block's `row_exchange`.
template <class T>
constexpr int get_shared_bytes(const blocking_parameters& blocking, int sweep_count) {
  const int row_bytes = patch_shapes<T>[blocking.shape_index].width * warp_size * int{sizeof(T)};
  return 2 * row_bytes * (sweep_count + blocking.warp_count);
}

}  // namespace gputime::kernels::stencil
