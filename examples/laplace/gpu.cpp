#include <gputime/kernels/jacobi.hpp>
#include <gputime/region.hpp>

#include <cstdint>

#include "cuda_resources.hpp"
#include "laplace.hpp"

namespace {

using gputime::kernels::jacobi_method;

// The solver opens its own regions, which the report lists between "upload" and "download".
solution solve_with_method(jacobi_method method, const laplace_problem& problem) {
  solution result{make_initial_grid(problem.size), {}};
  const auto owned_stream = make_stream();
  cudaStream_t stream = owned_stream.get();
  const auto grid = allocate_device_array<float>(result.grid.size());
  gputime::kernels::jacobi<float> solver{problem.size, problem.size};

  gputime::kernels::jacobi_options<float> options;
  options.max_iterations = static_cast<std::int64_t>(problem.iterations);
  options.method = method;
  options.report = [&](std::int64_t, float residual) { result.residuals.push_back(residual); };
  options.report_every = report_every;
  {
    GPUTIME_REGION("upload", stream);
    upload(result.grid, grid, stream);
  }
  solver.run(grid.get(), options, stream);
  {
    GPUTIME_REGION("download", stream);
    download(grid, result.grid, stream);
  }
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  return result;
}

}  // namespace

solution solve_on_gpu(const laplace_problem& problem) {
  GPUTIME_HOST_REGION("gpu");
  return solve_with_method(jacobi_method::blocked, problem);
}

solution solve_on_gpu_one_sweep(const laplace_problem& problem) {
  GPUTIME_HOST_REGION("one-sweep");
  return solve_with_method(jacobi_method::one_sweep, problem);
}
