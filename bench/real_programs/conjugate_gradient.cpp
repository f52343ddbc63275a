// Implicit time steps of the heat equation, each solved by preconditioned conjugate gradients on
// cuSPARSE and cuBLAS. Every dot product returns its result to the host.
#include <real_programs/kernels.hpp>
#include <real_programs/programs.hpp>
#include <real_programs/reference/recorder.hpp>

#include <gputime/with/cublas.hpp>
#include <gputime/with/cusparse.hpp>

#include <cmath>
#include <numeric>
#include <utility>

#include "cuda_resources.hpp"

namespace real_programs {
namespace {

constexpr int mesh_width = 640;
constexpr int row_count = mesh_width * mesh_width;

struct csr_matrix {
  std::vector<int> row_offsets{0};
  std::vector<int> columns;
  std::vector<double> values;
};

/// Returns `I + L`, where `L` is the five-point Laplacian, times the time step, of an insulated
/// plate. Every column sums to 1, so a time step conserves the total heat.
csr_matrix assemble_matrix() {
  GPUTIME_HOST_REGION("assemble");
  constexpr double diffusion_number = 4;
  csr_matrix matrix;
  matrix.columns.reserve(std::size_t{5} * row_count);
  matrix.values.reserve(std::size_t{5} * row_count);
  for (int row = 0; row < row_count; ++row) {
    const int x = row % mesh_width;
    const int y = row / mesh_width;
    const int neighbor_count = (x > 0) + (y > 0) + (x < mesh_width - 1) + (y < mesh_width - 1);
    const auto add_entry = [&](int column) {
      matrix.columns.push_back(column);
      matrix.values.push_back(column == row ? 1 + (neighbor_count * diffusion_number)
                                            : -diffusion_number);
    };
    if (y > 0) add_entry(row - mesh_width);
    if (x > 0) add_entry(row - 1);
    add_entry(row);
    if (x < mesh_width - 1) add_entry(row + 1);
    if (y < mesh_width - 1) add_entry(row + mesh_width);
    matrix.row_offsets.push_back(static_cast<int>(matrix.columns.size()));
  }
  return matrix;
}

template <class T>
device_array<T> copy_to_device(const std::vector<T>& values, cudaStream_t stream) {
  auto array = allocate_device_array<T>(values.size());
  upload(values, array, stream);
  return array;
}

class cg_solver {
 public:
  explicit cg_solver(cudaStream_t stream) : stream_{stream} {
    PROGRAM_REGION("setup", stream);
    const csr_matrix matrix = assemble_matrix();
    {
      PROGRAM_REGION("upload matrix", stream);
      row_offsets_ = copy_to_device(matrix.row_offsets, stream);
      columns_ = copy_to_device(matrix.columns, stream);
      values_ = copy_to_device(matrix.values, stream);
    }
    create_handles(std::ssize(matrix.values));
    PROGRAM_REGION("preconditioner", stream);
    invert_diagonal(row_offsets_.get(), columns_.get(), values_.get(), inverse_diagonal_.get(),
                    row_count, stream);
  }

  ~cg_solver() {
    cusparseDestroyDnVec(p_descriptor_);
    cusparseDestroyDnVec(q_descriptor_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(sparse_);
    cublasDestroy(blas_);
  }

  cg_solver(const cg_solver&) = delete;
  cg_solver& operator=(const cg_solver&) = delete;

  /// Replaces the right-hand side `x` with the solution.
  void solve(double* x) {
    PROGRAM_REGION("solve", stream_);
    const double tolerance = 1e-9 * compute_initial_residual(x);
    double previous_rho = 0;
    for (int iteration = 0; iteration < 500; ++iteration) {
      PROGRAM_REGION("iteration", stream_);
      {
        PROGRAM_REGION("precondition", stream_);
        multiply_elements(inverse_diagonal_.get(), r_.get(), z_.get(), row_count, stream_);
      }
      const double rho = compute_dot("dot r z", r_.get(), z_.get());
      {
        PROGRAM_REGION("update direction", stream_);
        const double beta = iteration == 0 ? 0 : rho / previous_rho;
        GPUTIME_CHECK(cublasDscal(blas_, row_count, &beta, p_.get(), 1));
        GPUTIME_CHECK(cublasDaxpy(blas_, row_count, &one, z_.get(), 1, p_.get(), 1));
      }
      multiply_direction();
      const double alpha = rho / compute_dot("dot p q", p_.get(), q_.get());
      add_scaled("update solution", alpha, p_.get(), x);
      add_scaled("update residual", -alpha, q_.get(), r_.get());
      previous_rho = rho;
      if (compute_residual_norm() < tolerance) return;
    }
    throw std::runtime_error{"conjugate gradients did not converge"};
  }

 private:
  static constexpr double one = 1;
  static constexpr double zero = 0;

  void create_handles(std::int64_t entry_count) {
    GPUTIME_CHECK(cublasCreate(&blas_));
    GPUTIME_CHECK(cublasSetStream(blas_, stream_));
    GPUTIME_CHECK(cusparseCreate(&sparse_));
    GPUTIME_CHECK(cusparseSetStream(sparse_, stream_));
    GPUTIME_CHECK(cusparseCreateCsr(&matrix_, row_count, row_count, entry_count, row_offsets_.get(),
                                    columns_.get(), values_.get(), CUSPARSE_INDEX_32I,
                                    CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    GPUTIME_CHECK(cusparseCreateDnVec(&p_descriptor_, row_count, p_.get(), CUDA_R_64F));
    GPUTIME_CHECK(cusparseCreateDnVec(&q_descriptor_, row_count, q_.get(), CUDA_R_64F));
    std::size_t bytes = 0;
    GPUTIME_CHECK(cusparseSpMV_bufferSize(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_,
                                          p_descriptor_, &zero, q_descriptor_, CUDA_R_64F,
                                          CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
    workspace_ = allocate_device_array<char>(bytes);
  }

  /// Uses the right-hand side `x` as the first guess, and returns the residual's norm.
  double compute_initial_residual(const double* x) {
    PROGRAM_REGION("initial residual", stream_);
    GPUTIME_CHECK(cublasDcopy(blas_, row_count, x, 1, p_.get(), 1));
    GPUTIME_CHECK(cublasDcopy(blas_, row_count, x, 1, r_.get(), 1));
    multiply_direction();
    add_scaled("subtract", -1, q_.get(), r_.get());
    return compute_residual_norm();
  }

  /// Computes `q = A p`.
  void multiply_direction() {
    PROGRAM_REGION("spmv", stream_);
    GPUTIME_CHECK(cusparseSpMV(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_,
                               p_descriptor_, &zero, q_descriptor_, CUDA_R_64F,
                               CUSPARSE_SPMV_ALG_DEFAULT, workspace_.get()));
  }

  double compute_dot(const char* name, const double* a, const double* b) {
    PROGRAM_REGION(name, stream_);
    double result = 0;
    GPUTIME_CHECK(cublasDdot(blas_, row_count, a, 1, b, 1, &result));
    return result;
  }

  void add_scaled(const char* name, double factor, const double* source, double* destination) {
    PROGRAM_REGION(name, stream_);
    GPUTIME_CHECK(cublasDaxpy(blas_, row_count, &factor, source, 1, destination, 1));
  }

  double compute_residual_norm() {
    PROGRAM_REGION("norm", stream_);
    double norm = 0;
    GPUTIME_CHECK(cublasDnrm2(blas_, row_count, r_.get(), 1, &norm));
    return norm;
  }

  cudaStream_t stream_;
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  cusparseSpMatDescr_t matrix_ = nullptr;
  cusparseDnVecDescr_t p_descriptor_ = nullptr;
  cusparseDnVecDescr_t q_descriptor_ = nullptr;
  device_array<int> row_offsets_;
  device_array<int> columns_;
  device_array<double> values_;
  device_array<char> workspace_;
  device_array<double> inverse_diagonal_ = allocate_device_array<double>(row_count);
  device_array<double> p_ = allocate_device_array<double>(row_count);
  device_array<double> q_ = allocate_device_array<double>(row_count);
  device_array<double> r_ = allocate_device_array<double>(row_count);
  device_array<double> z_ = allocate_device_array<double>(row_count);
};

}  // namespace

void run_conjugate_gradient(cudaStream_t stream) {
  cg_solver solver{stream};
  std::vector<double> temperatures(row_count);
  device_array<double> x;
  {
    PROGRAM_REGION("initial condition", stream);
    for (std::size_t i = 0; i < temperatures.size(); i += 997) temperatures[i] = 1;
    x = copy_to_device(temperatures, stream);
  }
  const double initial_heat = std::reduce(temperatures.begin(), temperatures.end());

  double peak = 1;
  for (int step = 0; step < 12; ++step) {
    PROGRAM_REGION("time step", stream);
    solver.solve(x.get());
    PROGRAM_REGION("peak temperature", stream);
    const double previous_peak = std::exchange(peak, compute_maximum(x.get(), row_count, stream));
    require_below("the peak temperature", peak, previous_peak);
  }

  PROGRAM_REGION("verify", stream);
  download(x, temperatures, stream);
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  const double heat = std::reduce(temperatures.begin(), temperatures.end());
  require_below("the relative change of the total heat", std::abs((heat / initial_heat) - 1), 1e-5);
}

}  // namespace real_programs
