// Jacobi sweeps for Laplace's equation on a square grid with a fixed boundary.
#pragma once

#include <cstddef>
#include <vector>

struct laplace_problem {
  std::size_t size = 4096;        ///< Cells per side, boundary included.
  std::size_t iterations = 1000;  ///< The solver stops earlier if a sweep changes no cell.
};

inline constexpr std::size_t report_every = 100;

struct solution {
  std::vector<float> grid;       ///< Row-major.
  std::vector<float> residuals;  ///< The largest change in sweeps 0, 100, 200 and so on.
};

/// Returns a grid of zeros, except for half a sine period along the first column and the same
/// values times exp(-pi) along the last.
std::vector<float> make_initial_grid(std::size_t size);

// All four solvers add in the same order, so their solutions are identical bit for bit.
solution solve_serially(const laplace_problem& problem);
solution solve_with_openmp(const laplace_problem& problem);
solution solve_on_gpu_one_sweep(const laplace_problem& problem);
solution solve_on_gpu(const laplace_problem& problem);
