#include <gputime/region.hpp>

#include <unistd.h>

#include <cmath>
#include <iostream>
#include <utility>

#include "laplace.hpp"

namespace {

float run_sweep(const float* source, float* destination, std::size_t size, bool is_parallel) {
  float residual = 0;
#pragma omp parallel for reduction(max : residual) if (is_parallel)
  for (std::size_t y = 1; y < size - 1; ++y) {
#pragma omp simd reduction(max : residual)
    for (std::size_t i = y * size + 1; i < (y + 1) * size - 1; ++i) {
      const float value =
          0.25f * ((source[i + 1] + source[i - 1]) + (source[i - size] + source[i + size]));
      const float change = std::abs(value - source[i]);
      residual = change > residual ? change : residual;
      destination[i] = value;
    }
  }
  return residual;
}

solution solve(const laplace_problem& problem, bool is_parallel) {
  const bool show_progress = isatty(STDERR_FILENO) != 0;
  solution result{make_initial_grid(problem.size), {}};
  std::vector<float> next_grid = result.grid;
  for (std::size_t i = 0; i < problem.iterations; ++i) {
    if (show_progress && i % 10 == 0) std::cerr << "\rsweep " << i << " of " << problem.iterations;
    GPUTIME_HOST_REGION("sweep");
    const float residual =
        run_sweep(result.grid.data(), next_grid.data(), problem.size, is_parallel);
    std::swap(result.grid, next_grid);
    if (i % report_every == 0) result.residuals.push_back(residual);
    if (residual == 0) break;
  }
  if (show_progress) std::cerr << "\r\033[K";
  return result;
}

}  // namespace

std::vector<float> make_initial_grid(std::size_t size) {
  const double pi = std::acos(-1.0);
  std::vector<float> grid(size * size);
  for (std::size_t y = 1; y < size - 1; ++y) {
    const double sine = std::sin(pi * static_cast<double>(y) / static_cast<double>(size - 1));
    grid[y * size] = static_cast<float>(sine);
    grid[y * size + size - 1] = static_cast<float>(sine * std::exp(-pi));
  }
  return grid;
}

solution solve_serially(const laplace_problem& problem) {
  GPUTIME_HOST_REGION("serial");
  return solve(problem, false);
}

solution solve_with_openmp(const laplace_problem& problem) {
  GPUTIME_HOST_REGION("openmp");
  return solve(problem, true);
}
