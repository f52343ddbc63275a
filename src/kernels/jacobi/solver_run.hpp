// The state of one run. The host enqueues passes in batches and reads their residuals afterwards.
// Launch conditions disable all passes after the first whose residual reaches the threshold, so the
// input of that pass stays intact.
#pragma once

#include <gputime/kernels/jacobi.hpp>
#include <gputime/region.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "launch.hpp"

namespace gputime::kernels::stencil {

inline constexpr std::size_t max_passes_per_batch = 128;
inline constexpr std::size_t max_residual_count = max_passes_per_batch * max_sweeps_per_pass;

/// Returns a number of passes large enough to amortize the host round trip, and small enough that
/// disabled passes, which still read the grid, cost little.
constexpr std::size_t get_max_batch_length(std::size_t grid_bytes) {
  return std::clamp<std::size_t>((std::size_t{1} << 31U) / grid_bytes, 1, max_passes_per_batch);
}
inline constexpr std::size_t batch_growth_factor = 4;

template <class T>
struct solver_buffers {
  T* grid;
  T* scratch_grid;
  magnitude_bits<T>* residuals;  ///< `max_residual_count` elements.
  grid_extent size;

  [[nodiscard]] std::size_t get_grid_bytes() const { return size.get_cell_count() * sizeof(T); }
};

template <class T>
class solver_run {
 public:
  solver_run(const solver_buffers<T>& buffers, const jacobi_options<T>& options,
             cudaStream_t stream)
      : buffers_{buffers}, options_{options}, stream_{stream} {}

  [[nodiscard]] const jacobi_result<T>& get_result() const { return result_; }
  [[nodiscard]] bool has_reached_max_iterations() const {
    return result_.iterations == options_.max_iterations;
  }

  /// Returns whichever of the two grids holds the result of the committed passes.
  [[nodiscard]] const T* get_current_grid() const { return buffers_.grid; }

  void enqueue_max_magnitude() {
    scoped_timer timer{"bound rounding", stream_};
    clear_residuals(1);
    kernel_launchers<T>::find_max_magnitude(buffers_.grid, buffers_.size, buffers_.residuals,
                                            stream_);
  }

  /// Waits for `enqueue_max_magnitude`, and returns the largest magnitude in the grid.
  T fetch_max_magnitude() {
    fetch_residuals();
    return from_bits<T>(residuals_.front());
  }

  /// Runs and commits passes until `max_iterations` is reached or a pass computes a residual at or
  /// below `threshold`. Returns that pass, which has run but is not committed. Each batch is one
  /// call of the region `region_name`.
  std::optional<sweep_pass<T>> run_until_threshold(std::string_view region_name,
                                                   const pass_launcher<T>& launcher, T threshold) {
    while (!has_reached_max_iterations()) {
      const std::vector<sweep_pass<T>> batch = plan_batch(launcher, to_magnitude_bits(threshold));
      batch_length_ = std::min(batch_growth_factor * batch_length_,
                               get_max_batch_length(buffers_.get_grid_bytes()));
      scoped_timer timer{region_name, stream_};
      clear_residuals(get_residual_index(batch.back(), batch.back().sweep_count));
      for (const sweep_pass<T>& pass : batch) launcher.launch(pass, stream_);
      timer.stop();
      fetch_residuals();
      for (const sweep_pass<T>& pass : batch) {
        timer.bytes(2 * buffers_.get_grid_bytes());
        if (count_sweeps_above(pass, threshold) < pass.sweep_count) {
          batch_length_ = 1;  // The run is probably about to converge.
          return pass;
        }
        commit_pass(pass);
      }
    }
    return std::nullopt;
  }

  /// Commits `final_pass`, which computed every residual, up to and including the first sweep that
  /// met the tolerance.
  void commit_final_pass(sweep_pass<T> final_pass, const pass_launcher<T>& launcher) {
    const int required_sweeps = count_sweeps_above(final_pass, options_.tolerance) + 1;
    if (required_sweeps < final_pass.sweep_count) {
      GPUTIME_REGION("roll back", stream_);
      final_pass.sweep_count = required_sweeps;
      launcher.launch(final_pass, stream_);
    }
    commit_pass(final_pass);
  }

 private:
  [[nodiscard]] std::vector<sweep_pass<T>> plan_batch(const pass_launcher<T>& launcher,
                                                      magnitude_bits<T> threshold) const {
    std::vector<sweep_pass<T>> batch;
    T* input = buffers_.grid;
    T* output = buffers_.scratch_grid;
    magnitude_bits<T>* residuals = buffers_.residuals;
    launch_condition<T> condition{residuals, 0, threshold};
    for (std::int64_t first_sweep = result_.iterations;
         batch.size() < batch_length_ && first_sweep < options_.max_iterations;) {
      const std::int64_t remaining_sweeps = options_.max_iterations - first_sweep;
      const auto sweep_count =
          static_cast<int>(std::min<std::int64_t>(launcher.max_sweeps, remaining_sweeps));
      int unmeasured_count = 0;
      if (launcher.mode == residual_mode::last_sweep) {
        while (unmeasured_count < sweep_count - 1 && !is_reported(first_sweep + unmeasured_count))
          ++unmeasured_count;
      }
      const bool needs_only_bound = launcher.mode == residual_mode::last_sweep &&
                                    sweep_count < remaining_sweeps &&
                                    !is_reported(first_sweep + unmeasured_count);
      batch.push_back({input, output, buffers_.size, sweep_count, unmeasured_count, residuals,
                       condition, needs_only_bound});
      condition = {residuals + unmeasured_count, sweep_count - unmeasured_count, threshold};
      residuals += sweep_count;
      first_sweep += sweep_count;
      std::swap(input, output);
    }
    return batch;
  }

  /// Returns the number of sweeps of `pass` before the first whose computed residual is at or below
  /// `threshold`.
  [[nodiscard]] int count_sweeps_above(const sweep_pass<T>& pass, T threshold) const {
    int sweep = pass.unmeasured_count;
    while (sweep < pass.sweep_count &&
           residuals_[get_residual_index(pass, sweep)] > to_magnitude_bits(threshold))
      ++sweep;
    return sweep;
  }

  void commit_pass(const sweep_pass<T>& pass) {
    std::swap(buffers_.grid, buffers_.scratch_grid);
    result_.iterations += pass.unmeasured_count;
    for (int sweep = pass.unmeasured_count; sweep < pass.sweep_count;
         ++sweep, ++result_.iterations) {
      result_.residual = from_bits<T>(residuals_[get_residual_index(pass, sweep)]);
      if (is_reported(result_.iterations)) options_.report(result_.iterations, result_.residual);
    }
  }

  [[nodiscard]] bool is_reported(std::int64_t sweep) const {
    return options_.report && sweep % options_.report_every == 0;
  }

  [[nodiscard]] std::size_t get_residual_index(const sweep_pass<T>& pass, int sweep) const {
    return static_cast<std::size_t>(pass.residuals + sweep - buffers_.residuals);
  }

  void clear_residuals(std::size_t count) {
    residuals_.resize(count);
    GPUTIME_DETAIL_REQUIRE(cudaMemsetAsync(buffers_.residuals, 0, count * sizeof(T), stream_));
  }

  void fetch_residuals() {
    GPUTIME_DETAIL_REQUIRE(cudaMemcpyAsync(residuals_.data(), buffers_.residuals,
                                           residuals_.size() * sizeof(T), cudaMemcpyDeviceToHost,
                                           stream_));
    GPUTIME_DETAIL_REQUIRE(cudaStreamSynchronize(stream_));
  }

  solver_buffers<T> buffers_;
  const jacobi_options<T>& options_;
  cudaStream_t stream_;
  std::size_t batch_length_ =
      (get_max_batch_length(buffers_.get_grid_bytes()) + batch_growth_factor - 1) /
      batch_growth_factor;
  std::vector<magnitude_bits<T>> residuals_;
  jacobi_result<T> result_{0, std::numeric_limits<T>::infinity()};
};

}  // namespace gputime::kernels::stencil
