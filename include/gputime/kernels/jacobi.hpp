#pragma once

#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/export.hpp>
#include <gputime/kernels/detail/workspace.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <type_traits>

namespace gputime::kernels {

/// Both methods give the same grid, iteration count and residuals, bit for bit.
enum class jacobi_method {
  blocked,    ///< Temporal blocking: many sweeps per launch, in registers.
  one_sweep,  ///< One launch per sweep, limited by memory bandwidth.
};

/// The options of one call of `jacobi::run`.
template <class T>
struct jacobi_options {
  std::int64_t max_iterations = 1000;  ///< The maximum number of sweeps.
  T tolerance = 0;  ///< The run ends with the first sweep whose residual is at or below it.
  jacobi_method method = jacobi_method::blocked;

  /// If set, it is called with the residuals of sweeps 0, `report_every`, `2 * report_every` and so
  /// on, in order and on the calling thread. The GPU may already have run later sweeps, so the
  /// callback must not access the grid.
  std::function<void(std::int64_t sweep, T residual)> report{};
  std::int64_t report_every = 1;
};

/// The result of one call of `jacobi::run`.
template <class T>
struct jacobi_result {
  std::int64_t iterations;  ///< The number of sweeps performed.
  /// The largest absolute change of a cell in the last sweep; infinity if `iterations` is 0.
  T residual;
};

/// Solves Laplace's equation by Jacobi sweeps, each of which sets every interior cell to
/// `0.25 * ((east + west) + (north + south))`. A solver supports one run at a time.
///
///     gputime::kernels::jacobi<float> solver{nx, ny};
///     const auto [iterations, residual] = solver.run(grid, {1000, 1e-5F}, stream);
///
/// @tparam T The cell type: `float` or `double`.
template <class T>
class jacobi {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);

 public:
  /// Allocates one scratch grid on the current device. The sizes may have any integer types.
  ///
  /// @param nx The number of cells per row, boundary included.
  /// @param ny The number of rows, boundary included.
  /// @throws gputime::error if `nx` or `ny` is below 3 or above 2^31 - 1, `nx * ny` is above 2^40,
  ///   or the allocation fails.
  template <class Width, class Height,
            class = std::enable_if_t<std::is_integral_v<Width> && std::is_integral_v<Height>>>
  jacobi(Width nx, Height ny)
      : nx_{static_cast<std::int64_t>(nx)},
        ny_{static_cast<std::int64_t>(ny)},
        workspace_{allocate_workspace(nx_, ny_)} {}

  /// Sweeps `grid` in place. The call blocks until the result is complete, so it cannot be captured
  /// in a graph. An exception from `options.report` propagates to the caller.
  ///
  /// @param grid `ny` rows of `nx` cells, row-major and unpadded, in device or managed memory.
  /// @param options The stopping criteria, the method and the residual callback.
  /// @param stream The stream to run on.
  /// @return The number of sweeps performed and the residual of the last one.
  /// @throws gputime::error if `grid` is null, misaligned or unregistered host memory, an option is
  ///   out of range, `stream` is being captured, another device is current, this object has been
  ///   moved from, or a CUDA call fails.
  template <bool PerThread = GPUTIME_DETAIL_PER_THREAD>
  jacobi_result<T> run(T* grid, const jacobi_options<T>& options, cudaStream_t stream = nullptr) {
    return run_on_stream(grid, options, gputime::detail::resolve_default_stream<PerThread>(stream));
  }

 private:
  GPUTIME_API static detail::workspace allocate_workspace(std::int64_t nx, std::int64_t ny);
  GPUTIME_API jacobi_result<T> run_on_stream(T* grid, const jacobi_options<T>& options,
                                             cudaStream_t stream);

  std::int64_t nx_;
  std::int64_t ny_;
  detail::workspace workspace_;
};

}  // namespace gputime::kernels
