// Selects the blocking parameters with a cost model. They affect speed, never the result.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>

#include "blocking.hpp"

namespace gputime::kernels::stencil {

struct device_limits {
  int multiprocessor_count;
  int shared_bytes_per_multiprocessor;
};

/// The times, in nanoseconds, for which one warp occupies a warp scheduler.
struct shape_costs {
  double sweep;
  double checked_sweep;       ///< A sweep that computes its exact residual.
  double boundary_sweep;      ///< The delay that the tiles on the boundary add to each sweep.
  double transfer;            ///< All work that is done once per chunk.
  double unaligned_transfer;  ///< The same, if `nx` is not a multiple of 16 bytes.
};

// One element per element of `patch_shapes`. All constants in this file were fitted on Hopper.
template <class T>
inline constexpr auto costs_by_shape = std::to_array<shape_costs>(
    {{72.5, 176, 56, 362, 537}, {107, 236, 97, 462, 730}, {204, 488, 0, 1430, 2020}});
template <>
inline constexpr auto costs_by_shape<double> =
    std::to_array<shape_costs>({{69.4, 161, 69, 407, 365},
                                {141, 330, 0, 753, 608},
                                {181, 506, 0, 848, 1090},
                                {305, 716, 201, 664, 724}});

constexpr int divide_rounding_up(int dividend, int divisor) { return (dividend - 1) / divisor + 1; }

template <class T>
class cost_model {
  static_assert(std::size(costs_by_shape<T>) == std::size(patch_shapes<T>));

 public:
  cost_model(grid_extent size, residual_mode mode, const device_limits& device)
      : size_{size}, mode_{mode}, device_{device} {}

  [[nodiscard]] int count_resident_blocks(const blocking_parameters& blocking) const {
    return std::min(patch_shapes<T>[blocking.shape_index].resident_warp_count / blocking.warp_count,
                    device_.shared_bytes_per_multiprocessor / get_block_bytes(blocking));
  }

  /// Returns the smallest `chunk_count` that gives each multiprocessor at most `tile_count` tiles,
  /// as far as the grid's shape allows.
  [[nodiscard]] int count_chunks(const blocking_parameters& blocking, int tile_count) const {
    const int depth = blocking.max_sweeps;
    const int column_count = make_x_tiling<T>(size_, blocking, depth).get_tile_count();
    const int row_count = std::max(1, tile_count * device_.multiprocessor_count / column_count);
    const int stride =
        divide_rounding_up(std::max(1, static_cast<int>(size_.ny) - depth), row_count);
    return divide_rounding_up(std::min(stride, max_tile_length / 2) + 2 * depth,
                              get_chunk_height<T>(blocking));
  }

  /// Returns nanoseconds per sweep. More sweeps per pass amortize the transfers but widen the
  /// halos; longer tiles have fewer halos but are harder to distribute evenly.
  [[nodiscard]] double estimate_sweep_time(const blocking_parameters& blocking) const {
    constexpr double launch_time = 1030;
    constexpr double memory_time_per_byte = 0.0954;
    constexpr double cache_bytes = 2e7;

    const int depth = blocking.max_sweeps;
    const y_tiling rows = make_y_tiling<T>(size_, blocking, depth);
    const int row_count = rows.get_tile_count();
    const std::int64_t column_count = make_x_tiling<T>(size_, blocking, depth).get_tile_count();
    const auto tiles_per_sm =
        static_cast<int>((column_count * row_count - 1) / device_.multiprocessor_count + 1);
    const int resident_count = count_resident_blocks(blocking);
    const int full_wave_count = tiles_per_sm / resident_count;
    const double time_per_chunk = full_wave_count * estimate_wave_time(blocking, resident_count) +
                                  estimate_wave_time(blocking, tiles_per_sm % resident_count);

    // The last row of tiles is shorter, and some multiprocessors have one tile fewer. Tiles
    // that start late fill part of that idle time.
    const double idle_time_reuse = tiles_per_sm > resident_count ? 0.3 : 0.0846;
    const int last_chunk_count = divide_rounding_up(rows.get_span(row_count - 1).owned.end + depth,
                                                    get_chunk_height<T>(blocking));
    const double mean_chunk_count = static_cast<double>(column_count) *
                                    ((row_count - 1.0) * blocking.chunk_count + last_chunk_count) /
                                    device_.multiprocessor_count / tiles_per_sm;
    const double compute_time =
        time_per_chunk * std::lerp(blocking.chunk_count, mean_chunk_count, idle_time_reuse) +
        depth * costs_by_shape<T>[blocking.shape_index].boundary_sweep;

    const auto bytes = static_cast<double>(size_.get_cell_count() * sizeof(T));
    const double memory_time =
        bytes > cache_bytes ? bytes * memory_time_per_byte / device_.multiprocessor_count : 0;
    const double overlapped_time =
        std::sqrt(combine_times(compute_time * compute_time, memory_time * memory_time));
    return (launch_time + overlapped_time) / depth;
  }

 private:
  static int get_block_bytes(const blocking_parameters& blocking) {
    constexpr int reserved_bytes = 1024;
    return get_shared_bytes<T>(blocking, blocking.max_sweeps) + reserved_bytes;
  }

  /// Returns a smooth maximum of two times that mostly overlap.
  static double combine_times(double a, double b) { return std::sqrt(a * a + b * b); }

  /// Returns the time in which `block_count` blocks on one multiprocessor process one chunk each.
  [[nodiscard]] double estimate_wave_time(const blocking_parameters& blocking,
                                          int block_count) const {
    constexpr int scheduler_count = 4;
    constexpr double imbalance_weight = 0.305;
    constexpr double solo_sweep_weight = 1.14;
    constexpr double transfer_latency = 159;
    constexpr double stall_time_per_byte = 1.45;
    constexpr double small_cache_factor = 1.33;

    if (block_count == 0) return 0;
    const patch_shape& shape = patch_shapes<T>[blocking.shape_index];
    const shape_costs& costs = costs_by_shape<T>[blocking.shape_index];
    const double sweep = mode_ == residual_mode::every_sweep ? costs.checked_sweep : costs.sweep;
    // Shared memory reduces the L1 cache, which limits the loads in flight.
    const bool has_small_cache = count_resident_blocks(blocking) * get_block_bytes(blocking) >
                                 device_.shared_bytes_per_multiprocessor - 64 * 1024;
    const double transfer =
        size_.nx * sizeof(T) % 16 == 0 ? costs.transfer : costs.unaligned_transfer;
    const int warp_count = block_count * blocking.warp_count;
    const double warps_per_scheduler =
        std::lerp(static_cast<double>(warp_count) / scheduler_count,
                  divide_rounding_up(warp_count, scheduler_count), imbalance_weight);
    const double sweep_time = combine_times(warps_per_scheduler * sweep, solo_sweep_weight * sweep);
    const int bytes_per_lane = get_chunk_height<T>(blocking) * shape.width * int{sizeof(T)};
    return blocking.max_sweeps * sweep_time +
           warps_per_scheduler * transfer * (has_small_cache ? small_cache_factor : 1) +
           transfer_latency + stall_time_per_byte * bytes_per_lane;
  }

  grid_extent size_;
  residual_mode mode_;
  device_limits device_;
};

template <class T>
blocking_parameters select_blocking(grid_extent size, residual_mode mode,
                                    const device_limits& device) {
  constexpr int max_tiles_per_sm = 12;
  const cost_model<T> model{size, mode, device};
  blocking_parameters best_blocking{};
  double min_time = std::numeric_limits<double>::max();
  const auto try_chunk_counts = [&](blocking_parameters blocking) {
    if (model.count_resident_blocks(blocking) == 0) return;
    for (int tile_count = 1; tile_count <= max_tiles_per_sm && blocking.chunk_count != 1;
         ++tile_count) {
      const int chunk_count = model.count_chunks(blocking, tile_count);
      if (chunk_count == blocking.chunk_count) continue;
      blocking.chunk_count = chunk_count;
      const double time = model.estimate_sweep_time(blocking);
      if (time >= min_time) continue;
      min_time = time;
      best_blocking = blocking;
    }
  };
  for (std::size_t shape_index = 0; shape_index < std::size(patch_shapes<T>); ++shape_index) {
    const int tile_width = patch_shapes<T>[shape_index].width * warp_size;
    if (shape_index > 0 && size.nx < tile_width) break;
    const int depth_step = tile_width > 64 ? 4 : 2;
    for (const int warp_count : {4, 6, 8, 12, 16}) {
      for (int depth = 8; depth <= std::min(max_sweeps_per_pass, tile_width / 3);
           depth += depth_step)
        try_chunk_counts({shape_index, warp_count, 0, depth});
    }
  }
  return best_blocking;
}

}  // namespace gputime::kernels::stencil
