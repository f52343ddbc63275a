// Adds cublasStatus_t support to GPUTIME_CHECK, and a cuBLAS warm-up. The program must link cuBLAS.
#pragma once

#include <gputime/check.hpp>
#include <gputime/detail/cuda/warmup_context.hpp>

#include <cublas_v2.h>

#include <cstddef>

namespace gputime {
namespace detail {

template <>
struct status_traits<cublasStatus_t> {
  static constexpr cublasStatus_t success = CUBLAS_STATUS_SUCCESS;
  static failure_info consume_failure(cublasStatus_t status) {
    failure_info failure{status, cublasGetStatusName(status), cublasGetStatusString(status)};
    if (status == CUBLAS_STATUS_ALLOC_FAILED) failure.cuda_code = cudaErrorMemoryAllocation;
    if (status == CUBLAS_STATUS_ARCH_MISMATCH) failure.cuda_code = cudaErrorNoKernelImageForDevice;
    return failure;
  }
};

template <class T, auto Gemm, auto Gemv, auto Axpy, auto Dot, auto Nrm2, auto Scal>
void run_blas_routines(warmup_context& warmup, cublasHandle_t handle) {
  constexpr int max_order = 1024;
  constexpr std::size_t element_count = std::size_t{max_order} * max_order;
  const T* const a = warmup.allocate_zeroed<T>(element_count);
  const T* const b = warmup.allocate_zeroed<T>(element_count);
  T* const c = warmup.allocate_zeroed<T>(element_count);
  const T alpha = 2;
  const T beta = 0;
  T result = 0;

  // Each size and layout may have its own kernels.
  for (const int n : {16, 64, 256, max_order}) {
    for (const cublasOperation_t operation_a : {CUBLAS_OP_N, CUBLAS_OP_T}) {
      for (const cublasOperation_t operation_b : {CUBLAS_OP_N, CUBLAS_OP_T}) {
        GPUTIME_DETAIL_REQUIRE(
            Gemm(handle, operation_a, operation_b, n, n, n, &alpha, a, n, b, n, &beta, c, n));
      }
      GPUTIME_DETAIL_REQUIRE(Gemv(handle, operation_a, n, n, &alpha, a, n, b, 1, &beta, c, 1));
    }
    GPUTIME_DETAIL_REQUIRE(Axpy(handle, n * n, &alpha, a, 1, c, 1));
    GPUTIME_DETAIL_REQUIRE(Dot(handle, n * n, a, 1, b, 1, &result));
    GPUTIME_DETAIL_REQUIRE(Nrm2(handle, n * n, a, 1, &result));
    GPUTIME_DETAIL_REQUIRE(Scal(handle, n * n, &alpha, c, 1));
  }
}

}  // namespace detail

/// Loads cuBLAS kernels on a device, which creating a handle does not do. It runs `gemm` and `gemv`
/// (square, of order 16 to 1,024, with and without transposition) and `axpy`, `dot`, `nrm2` and
/// `scal` (256 to 2^20 elements), in `float` and `double`. Another routine or shape may still load
/// a kernel on its first call. It temporarily allocates 36 MiB and a handle.
///
///     gputime::prewarm_all_devices(gputime::warm_cublas);
///
/// @param device The CUDA device number. The caller's current device is unchanged.
/// @throws gputime::error if a CUDA or cuBLAS call fails.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline void warm_cublas(int device) {
  detail::warmup_context::run(device, [](detail::warmup_context& warmup) {
    cublasHandle_t handle = nullptr;
    GPUTIME_DETAIL_REQUIRE(cublasCreate(&handle));
    warmup.take_ownership(handle, cublasDestroy);
    GPUTIME_DETAIL_REQUIRE(cublasSetStream(handle, warmup.get_stream()));
    detail::run_blas_routines<float, cublasSgemm, cublasSgemv, cublasSaxpy, cublasSdot, cublasSnrm2,
                              cublasSscal>(warmup, handle);
    detail::run_blas_routines<double, cublasDgemm, cublasDgemv, cublasDaxpy, cublasDdot,
                              cublasDnrm2, cublasDscal>(warmup, handle);
  });
}

}  // namespace gputime
