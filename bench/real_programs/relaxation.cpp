// Solves a screened Poisson equation by Jacobi relaxation, reading the residual back in every
// iteration: first with direct launches, then with a graph of several sweeps.
#include <real_programs/kernels.hpp>
#include <real_programs/programs.hpp>
#include <real_programs/reference/recorder.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cuda_resources.hpp"

namespace real_programs {
namespace {

constexpr int grid_width = 1'026;
constexpr int cell_count = grid_width * grid_width;
constexpr double grid_diagonal = 4.08;
constexpr int max_iteration_count = 2'000;

class relaxation_solver {
 public:
  explicit relaxation_solver(cudaStream_t stream) : stream_{stream} {
    PROGRAM_REGION("setup", stream);
    for (std::size_t i = 0; i < host_source_.size(); i += 1'009) host_source_[i] = 1;
    upload(host_source_, source_, stream);
  }

  void solve_with_launches() {
    PROGRAM_REGION("launches", stream_);
    clear_solution();
    for (int iteration = 0; iteration < max_iteration_count; ++iteration) {
      PROGRAM_REGION("iteration", stream_);
      {
        PROGRAM_REGION("sweep", stream_);
        sweep_grid(u_.get(), source_.get(), next_.get(), grid_diagonal, grid_width, stream_);
      }
      std::swap(u_, next_);
      {
        PROGRAM_REGION("boundary", stream_);
        update_ghost_cells(u_.get(), grid_width, stream_);
      }
      {
        PROGRAM_REGION("residual", stream_);
        enqueue_residual();
      }
      if (iteration % 25 == 0) monitor_peak();
      if (has_converged()) break;
    }
    verify_solution();
  }

  void solve_with_graph() {
    PROGRAM_REGION("graph", stream_);
    clear_solution();
    probed_graph probes{max_iteration_count};
    const auto graph = capture_sweeps();
    probed_graph::end_capture();
    for (int iteration = 0; iteration < max_iteration_count; ++iteration) {
      PROGRAM_REGION("iteration", stream_);
      {
        PROGRAM_REGION("replay", stream_);
        probes.record_replay();
        GPUTIME_CHECK(cudaGraphLaunch(graph.get(), stream_));
      }
      if (iteration % 5 == 0) monitor_peak();
      if (has_converged()) break;
    }
    verify_solution();
  }

 private:
  void clear_solution() {
    PROGRAM_REGION("clear", stream_);
    GPUTIME_CHECK(cudaMemsetAsync(u_.get(), 0, cell_count * sizeof(double), stream_));
    GPUTIME_CHECK(cudaMemsetAsync(next_.get(), 0, cell_count * sizeof(double), stream_));
  }

  void enqueue_residual() {
    sum_squared_differences(u_.get(), next_.get(), partial_sums_.get(), cell_count, stream_);
    add_partial_sums(partial_sums_.get(), residual_.get(), stream_);
  }

  std::shared_ptr<CUgraphExec_st> capture_sweeps() {
    GPUTIME_HOST_REGION("capture");
    GPUTIME_CHECK(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    for (int sweep = 0; sweep < 8; ++sweep) {  // An even count restores the order of the arrays.
      sweep_grid(u_.get(), source_.get(), next_.get(), grid_diagonal, grid_width, stream_);
      std::swap(u_, next_);
      update_ghost_cells(u_.get(), grid_width, stream_);
    }
    enqueue_residual();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    GPUTIME_CHECK(cudaStreamEndCapture(stream_, &graph));
    GPUTIME_CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    GPUTIME_CHECK(cudaGraphDestroy(graph));
    return {executable, cudaGraphExecDestroy};
  }

  void monitor_peak() {
    PROGRAM_REGION("monitor", stream_);
    // By the maximum principle, for a source of at most 1.
    require_below("the peak", compute_maximum(u_.get(), cell_count, stream_),
                  1 / (grid_diagonal - 4));
  }

  bool has_converged() {
    PROGRAM_REGION("read residual", stream_);
    double squared_norm = 0;
    GPUTIME_CHECK(cudaMemcpyAsync(&squared_norm, residual_.get(), sizeof squared_norm,
                                  cudaMemcpyDeviceToHost, stream_));
    GPUTIME_CHECK(cudaStreamSynchronize(stream_));
    return std::sqrt(squared_norm) < 1e-6;
  }

  void verify_solution() {
    PROGRAM_REGION("verify", stream_);
    std::vector<double> u(cell_count);
    download(u_, u, stream_);
    GPUTIME_CHECK(cudaStreamSynchronize(stream_));
    double squared_norm = 0;
    for (std::size_t y = 1; y < grid_width - 1; ++y) {
      for (std::size_t i = (y * grid_width) + 1; i < ((y + 1) * grid_width) - 1; ++i) {
        const double neighbors = u[i - 1] + u[i + 1] + u[i - grid_width] + u[i + grid_width];
        const double residual = (grid_diagonal * u[i]) - neighbors - host_source_[i];
        squared_norm += residual * residual;
      }
    }
    require_below("the residual on the host", std::sqrt(squared_norm), 1e-5);
  }

  cudaStream_t stream_;
  std::vector<double> host_source_ = std::vector<double>(cell_count);
  device_array<double> source_ = allocate_device_array<double>(cell_count);
  device_array<double> u_ = allocate_device_array<double>(cell_count);
  device_array<double> next_ = allocate_device_array<double>(cell_count);
  device_array<double> partial_sums_ = allocate_device_array<double>(partial_sum_count);
  device_array<double> residual_ = allocate_device_array<double>(1);
};

}  // namespace

void run_relaxation(cudaStream_t stream) {
  relaxation_solver solver{stream};
  solver.solve_with_launches();
  solver.solve_with_graph();
}

}  // namespace real_programs
