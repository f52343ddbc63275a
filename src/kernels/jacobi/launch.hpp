// The host interface to the Jacobi kernels.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "blocking.hpp"
#include "pass.hpp"

namespace gputime::kernels::stencil {

/// Launches the passes of one method, for one grid size, on the current device.
template <class T>
struct pass_launcher {
  residual_mode mode;
  int max_sweeps;  ///< The maximum `sweep_count` of one pass.
  std::function<void(const sweep_pass<T>&, cudaStream_t)> launch;
};

template <class T>
struct kernel_launchers {
  static pass_launcher<T> make_one_sweep_launcher();
  /// Selects the fastest blocking parameters for a grid of `size` cells.
  static pass_launcher<T> make_blocked_launcher(grid_extent size, residual_mode mode);
  static pass_launcher<T> make_tile_launcher(const blocking_parameters& blocking,
                                             residual_mode mode);

  /// Sets `*result` to the maximum of its value and the magnitudes of all cells of `grid`.
  static void find_max_magnitude(const T* grid, grid_extent size, magnitude_bits<T>* result,
                                 cudaStream_t stream);
};

}  // namespace gputime::kernels::stencil
