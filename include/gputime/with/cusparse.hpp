// Adds cusparseStatus_t support to GPUTIME_CHECK, and a cuSPARSE warm-up. The program must link
// cuSPARSE.
#pragma once

#include <gputime/check.hpp>
#include <gputime/detail/cuda/warmup_context.hpp>

#include <cusparse.h>

#include <cstddef>
#include <type_traits>

namespace gputime {
namespace detail {

template <>
struct status_traits<cusparseStatus_t> {
  static constexpr cusparseStatus_t success = CUSPARSE_STATUS_SUCCESS;
  static failure_info consume_failure(cusparseStatus_t status) {
    failure_info failure{status, cusparseGetErrorName(status), cusparseGetErrorString(status)};
    if (status == CUSPARSE_STATUS_ALLOC_FAILED) failure.cuda_code = cudaErrorMemoryAllocation;
    if (status == CUSPARSE_STATUS_ARCH_MISMATCH) {
      failure.cuda_code = cudaErrorNoKernelImageForDevice;
    }
    return failure;
  }
};

/// The sparsity pattern of a square matrix. The constructor converts it from unsorted COO to CSR.
class sparse_warmup_matrix {
 public:
  sparse_warmup_matrix(warmup_context& warmup, cusparseHandle_t handle, int row_count)
      : warmup_{warmup},
        handle_{handle},
        row_count_{row_count},
        entry_count_{entries_per_row * row_count},
        row_offsets_{warmup.allocate_zeroed<int>(static_cast<std::size_t>(row_count) + 1)},
        column_indices_{
            warmup.allocate_indices(entry_count_, [row_count](int i) { return i / row_count; })},
        permutation_{warmup.allocate_indices(entry_count_, [](int i) { return i; })} {
    int* const row_indices =
        warmup.allocate_indices(entry_count_, [row_count](int i) { return i % row_count; });
    std::size_t workspace_bytes = 0;
    GPUTIME_DETAIL_REQUIRE(cusparseXcoosort_bufferSizeExt(handle, row_count, row_count,
                                                          entry_count_, row_indices,
                                                          column_indices_, &workspace_bytes));
    void* const workspace = warmup.allocate_zeroed<char>(workspace_bytes);
    GPUTIME_DETAIL_REQUIRE(cusparseXcoosortByRow(handle, row_count, row_count, entry_count_,
                                                 row_indices, column_indices_, permutation_,
                                                 workspace));
    GPUTIME_DETAIL_REQUIRE(
        cusparseXcoo2csr(handle, row_indices, entry_count_, row_count, row_offsets_, index_base));
  }

  template <class T>
  void gather_and_multiply() {
    T* const values = warmup_.allocate_zeroed<T>(static_cast<std::size_t>(entry_count_));
    cusparseSpVecDescr_t sorted_values = nullptr;
    GPUTIME_DETAIL_REQUIRE(cusparseCreateSpVec(&sorted_values, entry_count_, entry_count_,
                                               permutation_, values, index_type, index_base,
                                               data_type<T>));
    warmup_.take_ownership(sorted_values, cusparseDestroySpVec);
    GPUTIME_DETAIL_REQUIRE(
        cusparseGather(handle_, create_dense_vector<T>(entry_count_), sorted_values));

    cusparseSpMatDescr_t a = nullptr;
    GPUTIME_DETAIL_REQUIRE(cusparseCreateCsr(&a, row_count_, row_count_, entry_count_, row_offsets_,
                                             column_indices_, values, index_type, index_type,
                                             index_base, data_type<T>));
    warmup_.take_ownership(a, cusparseDestroySpMat);
    cusparseDnVecDescr_t x = create_dense_vector<T>(row_count_);
    cusparseDnVecDescr_t y = create_dense_vector<T>(row_count_);
    const T alpha = 1;
    const T beta = 0;
    constexpr auto operation = CUSPARSE_OPERATION_NON_TRANSPOSE;
    constexpr auto algorithm = CUSPARSE_SPMV_ALG_DEFAULT;
    std::size_t workspace_bytes = 0;
    GPUTIME_DETAIL_REQUIRE(cusparseSpMV_bufferSize(handle_, operation, &alpha, a, x, &beta, y,
                                                   data_type<T>, algorithm, &workspace_bytes));
    void* const workspace = warmup_.allocate_zeroed<char>(workspace_bytes);
    GPUTIME_DETAIL_REQUIRE(cusparseSpMV(handle_, operation, &alpha, a, x, &beta, y, data_type<T>,
                                        algorithm, workspace));
  }

 private:
  static constexpr int entries_per_row = 16;
  static constexpr cusparseIndexType_t index_type = CUSPARSE_INDEX_32I;
  static constexpr cusparseIndexBase_t index_base = CUSPARSE_INDEX_BASE_ZERO;
  template <class T>
  static constexpr cudaDataType data_type = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;

  template <class T>
  cusparseDnVecDescr_t create_dense_vector(int length) {
    T* const values = warmup_.allocate_zeroed<T>(static_cast<std::size_t>(length));
    cusparseDnVecDescr_t vector = nullptr;
    GPUTIME_DETAIL_REQUIRE(cusparseCreateDnVec(&vector, length, values, data_type<T>));
    warmup_.take_ownership(vector, cusparseDestroyDnVec);
    return vector;
  }

  warmup_context& warmup_;
  cusparseHandle_t handle_;
  int row_count_;
  int entry_count_;
  int* row_offsets_;
  int* column_indices_;
  int* permutation_;
};

}  // namespace detail

/// Loads cuSPARSE kernels on a device, which creating a handle does not do. It runs
/// `cusparseXcoosortByRow` and `cusparseXcoo2csr`, then `cusparseGather` and `cusparseSpMV` (CSR,
/// not transposed, the default algorithm) in `float` and `double`, with 32-bit indices, on 1,024
/// and 262,144 entries. Another routine may still load a kernel on its first call. It frees all
/// memory that it allocates.
///
///     gputime::prewarm_all_devices(gputime::warm_cusparse);
///
/// @param device The CUDA device number. The caller's current device is unchanged.
/// @throws gputime::error if a CUDA or cuSPARSE call fails.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline void warm_cusparse(int device) {
  detail::warmup_context::run(device, [](detail::warmup_context& warmup) {
    cusparseHandle_t handle = nullptr;
    GPUTIME_DETAIL_REQUIRE(cusparseCreate(&handle));
    warmup.take_ownership(handle, cusparseDestroy);
    GPUTIME_DETAIL_REQUIRE(cusparseSetStream(handle, warmup.get_stream()));
    for (const int row_count : {64, 16'384}) {
      detail::sparse_warmup_matrix matrix{warmup, handle, row_count};
      matrix.gather_and_multiply<float>();
      matrix.gather_and_multiply<double>();
    }
  });
}

}  // namespace gputime
