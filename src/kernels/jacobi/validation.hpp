// Validation of the solver's arguments.
#pragma once

#include <gputime/error.hpp>
#include <gputime/kernels/jacobi.hpp>

#include <cstdint>
#include <limits>
#include <string>

#include "pass.hpp"

namespace gputime::kernels::stencil {

inline constexpr const char* solver_name = "gputime::kernels::jacobi";

[[noreturn]] inline void throw_error(const std::string& reason) {
  throw error{solver_name + (": " + reason)};
}

inline void validate_size(grid_extent size) {
  // Within these limits, the thread blocks for any grid fit in one launch.
  constexpr std::int64_t max_side_length = std::numeric_limits<std::int32_t>::max();
  constexpr std::int64_t max_cell_count = std::int64_t{1} << 40U;
  const std::string description =
      "a grid of " + std::to_string(size.nx) + " x " + std::to_string(size.ny);
  if (size.nx < 3 || size.ny < 3)
    throw_error(description + " has no interior cells: nx and ny must be at least 3");
  if (size.nx > max_side_length || size.ny > max_side_length ||
      size.nx * size.ny > max_cell_count) {
    throw_error(description +
                " is too large: the limits are 2^31 - 1 for nx and ny, and 2^40 for nx * ny");
  }
}

template <class T>
void validate_options(const jacobi_options<T>& options) {
  if (options.max_iterations < 0) {
    throw_error("max_iterations is " + std::to_string(options.max_iterations) +
                ", but must be at least 0");
  }
  const magnitude_bits<T> tolerance = to_magnitude_bits(options.tolerance);
  if (tolerance > to_magnitude_bits(std::numeric_limits<T>::infinity()))
    throw_error("tolerance is NaN");
  if (tolerance != 0 && tolerance != to_bits(options.tolerance))
    throw_error("tolerance is negative");
  if (options.report && options.report_every < 1) {
    throw_error("report_every is " + std::to_string(options.report_every) +
                ", but must be at least 1");
  }
}

template <class T>
void validate_grid(const T* grid) {
  if (grid == nullptr) throw_error("grid is null");
  if (reinterpret_cast<std::uintptr_t>(grid) % alignof(T) != 0) {
    throw_error("grid is not aligned to the " + std::to_string(alignof(T)) + " bytes of one cell");
  }
  cudaPointerAttributes attributes{};
  GPUTIME_DETAIL_REQUIRE(cudaPointerGetAttributes(&attributes, grid));
  if (attributes.type == cudaMemoryTypeUnregistered) {
    throw_error(
        "grid is unregistered host memory: allocate it with cudaMalloc or cudaMallocManaged");
  }
}

}  // namespace gputime::kernels::stencil
