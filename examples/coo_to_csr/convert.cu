#include <gputime/gputime.hpp>
#include <gputime/kernels/coo_to_csr.hpp>
#include <gputime/with/cusparse.hpp>

#include <cusparse.h>

#include <utility>

#include "cuda_resources.hpp"
#include "matrix.hpp"

namespace {

constexpr unsigned block_size = 256;

__global__ void fill_identity_permutation(int* permutation, std::size_t entry_count) {
  const unsigned i = blockIdx.x * block_size + threadIdx.x;
  if (i < entry_count) permutation[i] = static_cast<int>(i);
}

__global__ void gather(const float* source, const int* permutation, float* destination,
                       std::size_t entry_count) {
  const unsigned i = blockIdx.x * block_size + threadIdx.x;
  if (i < entry_count) destination[i] = source[permutation[i]];
}

std::unique_ptr<cusparseContext, decltype(&cusparseDestroy)> make_cusparse(cudaStream_t stream) {
  cusparseHandle_t handle = nullptr;
  GPUTIME_CHECK(cusparseCreate(&handle));
  GPUTIME_CHECK(cusparseSetStream(handle, stream));
  return {handle, cusparseDestroy};
}

struct device_matrix {
  device_array<int> rows;  ///< Row indices in COO, row offsets in CSR.
  device_array<int> columns;
  device_array<float> values;
};

/// The arrays are poisoned, so that a step that fails to run cannot leave a plausible result.
device_matrix allocate_csr(const coo_matrix& input, cudaStream_t stream) {
  const std::size_t offset_count = static_cast<std::size_t>(input.size) + 1;
  const std::size_t entry_count = input.values.size();
  device_matrix csr{allocate_device_array<int>(offset_count),
                    allocate_device_array<int>(entry_count),
                    allocate_device_array<float>(entry_count)};
  gputime::poison(csr.rows.get(), offset_count, stream);
  gputime::poison(csr.values.get(), entry_count, stream);
  return csr;
}

csr_matrix download_csr(const device_matrix& csr, int size, std::size_t entry_count,
                        cudaStream_t stream) {
  csr_matrix result{std::vector<int>(static_cast<std::size_t>(size) + 1),
                    std::vector<int>(entry_count), std::vector<float>(entry_count)};
  download(csr.rows, result.offsets, stream);
  download(csr.columns, result.columns, stream);
  download(csr.values, result.values, stream);
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  return result;
}

csr_matrix convert_with_gputime(const coo_matrix& input, const device_matrix& coo,
                                cudaStream_t stream) {
  const device_matrix csr = allocate_csr(input, stream);
  gputime::kernels::coo_to_csr<int, float> convert{input.size, input.size, input.values.size()};
  // The converter opens its own regions: one for the call, and a nested one for each phase.
  const auto output_count =
      convert.run(coo.rows.get(), coo.columns.get(), coo.values.get(), csr.rows.get(),
                  csr.columns.get(), csr.values.get(), stream);
  return download_csr(csr, input.size, static_cast<std::size_t>(output_count), stream);
}

/// cuSPARSE sorts the coordinates in place, and neither validates them nor sums duplicates.
csr_matrix convert_with_cusparse(const coo_matrix& input, device_matrix& coo, cudaStream_t stream) {
  const int size = input.size;
  const std::size_t entry_count = input.values.size();
  const auto nnz = static_cast<int>(entry_count);
  const auto block_count = static_cast<unsigned>(entry_count / block_size + 1);
  device_matrix csr = allocate_csr(input, stream);
  csr.columns = std::move(coo.columns);
  const auto cusparse = make_cusparse(stream);
  const auto permutation = allocate_device_array<int>(entry_count);
  std::size_t workspace_bytes = 0;
  GPUTIME_CHECK(cusparseXcoosort_bufferSizeExt(cusparse.get(), size, size, nnz, coo.rows.get(),
                                               csr.columns.get(), &workspace_bytes));
  const auto workspace = allocate_device_array<char>(workspace_bytes);
  {
    GPUTIME_REGION("cuSPARSE", stream);
    GPUTIME_LAUNCH(fill_identity_permutation<<<block_count, block_size, 0, stream>>>(
        permutation.get(), entry_count));
    GPUTIME_CHECK(cusparseXcoosortByRow(cusparse.get(), size, size, nnz, coo.rows.get(),
                                        csr.columns.get(), permutation.get(), workspace.get()));
    GPUTIME_LAUNCH(gather<<<block_count, block_size, 0, stream>>>(
        coo.values.get(), permutation.get(), csr.values.get(), entry_count));
    GPUTIME_CHECK(cusparseXcoo2csr(cusparse.get(), coo.rows.get(), nnz, size, csr.rows.get(),
                                   CUSPARSE_INDEX_BASE_ZERO));
  }
  return download_csr(csr, size, entry_count, stream);
}

}  // namespace

conversion_results convert_on_gpu(const coo_matrix& input) {
  const std::size_t entry_count = input.values.size();
  const auto owned_stream = make_stream();
  cudaStream_t stream = owned_stream.get();
  device_matrix coo{allocate_device_array<int>(entry_count),
                    allocate_device_array<int>(entry_count),
                    allocate_device_array<float>(entry_count)};
  {
    GPUTIME_REGION("upload", stream);
    upload(input.rows, coo.rows, stream);
    upload(input.columns, coo.columns, stream);
    upload(input.values, coo.values, stream);
  }
  return {convert_with_gputime(input, coo, stream), convert_with_cusparse(input, coo, stream)};
}
