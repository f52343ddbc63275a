// The phases of a run, each of which is timed as a region.
#include <gputime/kernels/jacobi.hpp>
#include <gputime/region.hpp>

#include <cstddef>
#include <cstdint>

#include "launch.hpp"
#include "rounding.hpp"
#include "solver_run.hpp"
#include "validation.hpp"

namespace gputime::kernels {
namespace stencil {
namespace {

// The workspace holds the residuals, followed by the scratch grid.
template <class T>
constexpr std::size_t scratch_grid_offset = max_residual_count * sizeof(T);

template <class T>
jacobi_result<T> solve(const solver_buffers<T>& buffers, const jacobi_options<T>& options,
                       cudaStream_t stream) {
  const bool is_blocked = options.method == jacobi_method::blocked;
  // A host region, because the host waits for each phase.
  GPUTIME_HOST_REGION(is_blocked ? "jacobi" : "jacobi, one sweep");
  solver_run<T> run{buffers, options, stream};

  const bool reports_every_sweep = options.report && options.report_every == 1;
  if (is_blocked && !reports_every_sweep && options.max_iterations > 1) {
    run.enqueue_max_magnitude();  // It runs while the host selects the blocking parameters.
    const pass_launcher<T> launcher =
        kernel_launchers<T>::make_blocked_launcher(buffers.size, residual_mode::last_sweep);
    const auto threshold = compute_residual_threshold(options.tolerance, run.fetch_max_magnitude(),
                                                      launcher.max_sweeps);
    if (threshold) run.run_until_threshold("sweeps", launcher, *threshold);
  }
  if (!run.has_reached_max_iterations()) {
    const pass_launcher<T> launcher = is_blocked ? kernel_launchers<T>::make_blocked_launcher(
                                                       buffers.size, residual_mode::every_sweep)
                                                 : kernel_launchers<T>::make_one_sweep_launcher();
    const auto final_pass = run.run_until_threshold("checked sweeps", launcher, options.tolerance);
    if (final_pass) run.commit_final_pass(*final_pass, launcher);
  }
  if (run.get_current_grid() != buffers.grid) {
    scoped_timer copy_timer{"copy back", stream};
    copy_timer.bytes(2 * buffers.get_grid_bytes());
    GPUTIME_DETAIL_REQUIRE(cudaMemcpyAsync(buffers.grid, run.get_current_grid(),
                                           buffers.get_grid_bytes(), cudaMemcpyDefault, stream));
  }
  GPUTIME_DETAIL_REQUIRE(cudaStreamSynchronize(stream));
  return run.get_result();
}

}  // namespace
}  // namespace stencil

template <class T>
detail::workspace jacobi<T>::allocate_workspace(std::int64_t nx, std::int64_t ny) {
  const stencil::grid_extent size{nx, ny};
  stencil::validate_size(size);
  return detail::workspace{stencil::scratch_grid_offset<T> + size.get_cell_count() * sizeof(T)};
}

template <class T>
jacobi_result<T> jacobi<T>::run_on_stream(T* grid, const jacobi_options<T>& options,
                                          cudaStream_t stream) {
  stencil::validate_options(options);
  workspace_.require_current_device(stencil::solver_name);
  detail::require_no_capture(stencil::solver_name, stream);
  stencil::validate_grid(grid);
  return stencil::solve<T>({grid,
                            workspace_.get_pointer<T>(stencil::scratch_grid_offset<T>),
                            workspace_.get_pointer<stencil::magnitude_bits<T>>(),
                            {nx_, ny_}},
                           options, stream);
}

template class jacobi<float>;
template class jacobi<double>;

}  // namespace gputime::kernels
