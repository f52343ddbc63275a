// The parameters of one pass, which is one kernel launch.
#pragma once

#include <cstddef>
#include <cstdint>

#include "magnitude.hpp"

namespace gputime::kernels::stencil {

inline constexpr int warp_size = 32;

/// One lane of a warp handles the residual of each sweep of a pass.
inline constexpr int max_sweeps_per_pass = warp_size;

/// Which residuals a pass computes, in addition to those that `jacobi_options::report` needs.
enum class residual_mode { last_sweep, every_sweep };

struct grid_extent {
  std::int64_t nx;
  std::int64_t ny;

  [[nodiscard]] constexpr std::size_t get_cell_count() const {
    return static_cast<std::size_t>(nx * ny);
  }
};

/// Lets the host enqueue passes speculatively. A pass writes nothing unless all these residuals of
/// the previous pass are above `threshold`. Its own residuals then stay zero, which disables the
/// next pass too.
template <class T>
struct launch_condition {
  const magnitude_bits<T>* residuals;
  int residual_count;
  magnitude_bits<T> threshold;
};

/// Consecutive sweeps in one launch. A pass writes all of `output`, boundary included, and does not
/// modify `input`.
template <class T>
struct sweep_pass {
  const T* input;
  T* output;
  grid_extent size;
  int sweep_count;
  /// The number of leading sweeps that compute no residual. It is below `sweep_count`, and 0 if a
  /// sum could overflow.
  int unmeasured_count;
  magnitude_bits<T>* residuals;  ///< One per sweep, initially zero.
  launch_condition<T> condition;
  /// Whether the pass needs only a lower bound on its last residual, and no other. It implies that
  /// no sum can overflow.
  bool needs_only_bound;
};

}  // namespace gputime::kernels::stencil
