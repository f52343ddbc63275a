// Applies all sweeps of a pass to the chunks of one tile, and accumulates their residuals.
#pragma once

#include <cstdint>
#include <type_traits>

#include "interior_mask.cuh"
#include "patch.cuh"
#include "row_exchange.cuh"
#include "scaling.cuh"
#include "tiling.hpp"

namespace gputime::kernels::stencil {

template <class Patch>
class chunk_sweeper {
  using T = typename Patch::cell_type;

 public:
  __device__ chunk_sweeper(const sweep_pass<T>& pass, const tile_span& x_span,
                           const tile_span& y_span, row_exchange<Patch>& exchange)
      : pass_{pass},
        exchange_{exchange},
        interior_rows_{y_span.interior},
        owned_rows_{y_span.owned} {
    const int x = get_lane_index() * Patch::width;
    interior_columns_ = make_range_mask(x_span.interior, x) & ((1U << Patch::width) - 1);
    measured_columns_ = make_range_mask(x_span.owned, x) & interior_columns_;
    const index_range interior = x_span.interior;
    tile_boundary_ = interior.end < Patch::tile_width - 1 ? boundary_cells::all
                     : interior.end - interior.begin < Patch::tile_width
                         ? boundary_cells::outer_columns
                         : boundary_cells::none;
  }

  /// Returns the largest change in the calling warp's owned cells, in the sweep whose index is the
  /// calling lane's.
  [[nodiscard]] __device__ magnitude_bits<T> get_max_change() const { return max_change_; }

  /// Sweeps `cells`, whose first row is row `y` of the tile, until it is row `y - sweep_count`. Its
  /// chunk has the rows `chunk_rows`. All threads of the block must call it.
  __device__ void sweep_chunk(Patch& cells, int y, index_range chunk_rows) {
    if (pass_.needs_only_bound) update_scaling(cells, chunk_rows);
    if (is_scaled_) {
      const T factor = get_power_of_four<T>(-pass_.sweep_count);
      cells.for_each_cell([&](T& cell) { cell = multiply(cell, factor); });
      sweep_all<true>(cells, y);
    } else {
      sweep_all<false>(cells, y);
    }
  }

 private:
  /// A chunk is scaled if that is exact for its own cells and for the rows that it receives from
  /// the previous chunk, which depend on `2 * sweep_count` rows.
  __device__ void update_scaling(Patch& cells, index_range chunk_rows) {
    const int sweep_count = pass_.sweep_count;
    if (assume_uniform(__syncthreads_and(is_scaling_exact(cells, sweep_count))) == 0)
      first_scalable_y_ = chunk_rows.end + 2 * sweep_count;
    const bool was_scaled = is_scaled_;
    is_scaled_ = chunk_rows.begin >= first_scalable_y_;
    if (is_scaled_ == was_scaled || chunk_rows.begin == 0 || get_warp_index() != 0) return;
    exchange_.scale_waiting_rows(sweep_count, [&](int sweep) {
      return get_power_of_four<T>(is_scaled_ ? sweep - sweep_count : sweep_count - sweep);
    });
  }

  /// To limit the code size, only the most frequent case has a loop for `boundary_cells::none`.
  template <bool IsScaled>
  __device__ void sweep_all(Patch& cells, int y) {
    const index_range rows{interior_rows_.begin - y, interior_rows_.end - y};
    const index_range computed_rows{-pass_.sweep_count, Patch::height - 1};
    const bool has_boundary_row = (interior_rows_.begin > 0 && computed_rows.contains(-y)) ||
                                  computed_rows.contains(rows.end);
    if (has_boundary_row || tile_boundary_ == boundary_cells::all) {
      interior_mask<Patch, boundary_cells::all> is_interior{interior_columns_, rows};
      sweep_unmeasured<IsScaled>(cells, is_interior);
      sweep_measured<IsScaled>(cells, is_interior, y);
      return;
    }
    interior_mask<Patch, boundary_cells::outer_columns> is_interior{interior_columns_, rows};
    if (IsScaled && tile_boundary_ == boundary_cells::none) {
      interior_mask<Patch, boundary_cells::none> is_always_interior{interior_columns_, rows};
      sweep_unmeasured<IsScaled>(cells, is_always_interior);
    } else {
      sweep_unmeasured<IsScaled>(cells, is_interior);
    }
    sweep_measured<IsScaled>(cells, is_interior, y);
  }

  template <bool IsScaled, class Mask>
  __device__ void sweep_unmeasured(Patch& cells, Mask& is_interior) {
#pragma unroll 1
    for (int sweep = 0; sweep < pass_.unmeasured_count; ++sweep)
      sweep_once<IsScaled>(cells, is_interior, sweep, [](int, int, T, T) {});
  }

  /// A scaled chunk measures one sweep, and rounds its changes down to their high 32 bits.
  template <bool IsScaled, class Mask>
  __device__ void sweep_measured(Patch& cells, Mask& is_interior, int y) {
    using change_bits = std::conditional_t<IsScaled, unsigned, magnitude_bits<T>>;
    const index_range measured_rows{max(interior_rows_.begin, owned_rows_.begin),
                                    min(interior_rows_.end, owned_rows_.end)};
    const int last_sweep = pass_.sweep_count - 1;
#pragma unroll 1
    for (int sweep = IsScaled ? last_sweep : pass_.unmeasured_count; sweep <= last_sweep; ++sweep) {
      const std::uint32_t row_mask = make_range_mask(measured_rows, y - 1 - sweep);
      change_bits column_maxima[Patch::width]{};
      sweep_once<IsScaled>(cells, is_interior, sweep, [&](int r, int c, T value, T previous) {
        const T change = subtract(value, previous, T{IsScaled ? 4 : 1});
        update_max_magnitude_if(test_bit(row_mask, r), column_maxima[c], change);
      });
      change_bits patch_max = 0;
#pragma unroll
      for (int c = 0; c < Patch::width; ++c) {
        if (test_bit(measured_columns_, c)) patch_max = max(patch_max, column_maxima[c]);
      }
      const magnitude_bits<T> warp_max = magnitude_bits<T>{reduce_max_in_warp(patch_max)}
                                         << 8 * (sizeof(T) - sizeof(change_bits));
      if (get_lane_index() == sweep) max_change_ = max(max_change_, warp_max);
    }
  }

  /// Calls `observe(r, c, value, previous)` for each cell. Each sweep of a scaled chunk raises its
  /// scale by a factor of 4.
  template <bool IsScaled, class Mask, class Observer>
  __device__ void sweep_once(Patch& cells, Mask& is_interior, int sweep, const Observer& observe) {
    is_interior.move_up(sweep);
    cells.sweep(exchange_, [&](int r, int c, T sum, T previous) {
      // These forms compile to predication, not to branches or selections.
      T value = previous;
      if constexpr (IsScaled) {
        value = is_interior(r, c) ? sum : multiply(previous, T{4});
      } else if constexpr (sizeof(T) == 8 && Patch::vectors_per_row > 1) {
        // A copy of `previous` would make the compiler spill much of the patch.
        value = multiply_by_quarter(sum);
        if (!is_interior(r, c)) value = add(previous, -T{0});
      } else if (is_interior(r, c)) {
        value = multiply_by_quarter(sum);
      }
      observe(r, c, value, previous);
      return value;
    });
  }

  const sweep_pass<T>& pass_;
  row_exchange<Patch>& exchange_;
  index_range interior_rows_;
  index_range owned_rows_;
  bool is_scaled_ = false;
  int first_scalable_y_ = 0;  ///< A chunk that begins above this row depends on an inexact chunk.
  boundary_cells tile_boundary_;
  std::uint32_t interior_columns_;
  std::uint32_t measured_columns_;
  magnitude_bits<T> max_change_ = 0;
};

}  // namespace gputime::kernels::stencil
