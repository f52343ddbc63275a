// The reference Jacobi loop on the host, and seeded random grids to run it on.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <utility>
#include <vector>

namespace test {

template <class T>
struct host_grid {
  std::size_t nx;
  std::size_t ny;
  std::vector<T> cells;
};

/// Returns a grid whose cells are uniformly distributed within `spread` of `center`.
template <class T>
host_grid<T> make_random_grid(std::size_t nx, std::size_t ny, std::mt19937& rng, T center = 0,
                              T spread = 1) {
  host_grid<T> grid{nx, ny, std::vector<T>(nx * ny)};
  std::uniform_real_distribution<T> distribution{-1, 1};
  for (T& cell : grid.cells) cell = center + spread * distribution(rng);
  return grid;
}

/// Returns a grid so nearly constant that its residual soon falls to the level of rounding error,
/// where it can increase from one sweep to the next.
template <class T>
host_grid<T> make_nearly_converged_grid(std::size_t nx, std::size_t ny, std::mt19937& rng) {
  return make_random_grid<T>(nx, ny, rng, 1, 1000 * std::numeric_limits<T>::epsilon());
}

/// The results of the reference loop. Element `i` of `grids` and `residuals` is the result of sweep
/// `i`.
template <class T>
struct jacobi_reference {
  host_grid<T> initial_grid;
  std::vector<std::vector<T>> grids;
  std::vector<T> residuals;

  jacobi_reference(host_grid<T> grid, std::size_t sweep_count) : initial_grid{std::move(grid)} {
    while (grids.size() < sweep_count) run_sweep(grids.empty() ? initial_grid.cells : grids.back());
  }

  /// Returns the number of sweeps that the reference loop performs with these stopping criteria.
  [[nodiscard]] std::size_t count_iterations(std::size_t max_iterations, T tolerance) const {
    for (std::size_t i = 0; i < max_iterations; ++i) {
      if (residuals.at(i) <= tolerance) return i + 1;
    }
    return max_iterations;
  }

 private:
  void run_sweep(const std::vector<T>& previous_grid) {
    std::vector<T> next_grid = previous_grid;
    const T* const input = previous_grid.data();
    T* const output = next_grid.data();
    const std::size_t nx = initial_grid.nx;
    T residual = 0;
    for (std::size_t y = 1; y + 1 < initial_grid.ny; ++y) {
      for (std::size_t i = y * nx + 1; i + 1 < (y + 1) * nx; ++i) {
        output[i] = T{0.25} * ((input[i + 1] + input[i - 1]) + (input[i - nx] + input[i + nx]));
        const T change = std::abs(output[i] - input[i]);
        if (change > residual || std::isnan(change)) residual = change;
      }
    }
    grids.push_back(std::move(next_grid));
    residuals.push_back(residual);
  }
};

}  // namespace test
