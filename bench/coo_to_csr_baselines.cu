#include "coo_to_csr_baselines.hpp"

#include <gputime/check.hpp>
#include <gputime/with/cusparse.hpp>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

namespace bench::coo {
namespace {

template <class Body>
__global__ void call_for_index(int count, Body body) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) body(i);
}

template <class Body>
void for_each_index(int count, cudaStream_t stream, const Body& body) {
  GPUTIME_LAUNCH(call_for_index<<<count / 256 + 1, 256, 0, stream>>>(count, body));
}

/// The SplitMix64 finalizer.
__device__ std::uint64_t hash_bits(std::uint64_t x) {
  x = (x + 1) * 0x9E37'79B9'7F4A'7C15;
  x = (x ^ x >> 30U) * 0xBF58'476D'1CE4'E5B9;
  x = (x ^ x >> 27U) * 0x94D0'49BB'1331'11EB;
  return x ^ x >> 31U;
}

struct generate_entry {
  sparsity_pattern pattern;
  int dimension;
  int nnz;
  int* rows;
  int* cols;
  float* values;

  __device__ void operator()(int i) const {
    std::uint64_t position_id = hash_bits(i);
    values[i] = static_cast<float>(static_cast<int>(position_id % 5) - 2);
    if (pattern == sparsity_pattern::duplicates_64) position_id %= nnz / 64;
    if (pattern == sparsity_pattern::duplicates_1000) position_id %= nnz / 1000;
    if (pattern == sparsity_pattern::duplicates_10000) position_id %= nnz / 10'000;
    if (pattern == sparsity_pattern::single_position) position_id = 0;
    int row = static_cast<int>(hash_bits(2 * position_id) % dimension);
    int col = static_cast<int>(hash_bits(2 * position_id + 1) % dimension);
    if (pattern == sparsity_pattern::banded) col = min(max(row + col % 129 - 64, 0), dimension - 1);
    if (pattern == sparsity_pattern::power_law)
      row = static_cast<int>(dimension * pow(1.0 * row / dimension, 4.0));
    if (pattern == sparsity_pattern::dominant_row && position_id >> 63U != 0) row = dimension / 3;
    if (pattern == sparsity_pattern::sorted) row = i / 16;
    rows[i] = row;
    cols[i] = col;
  }
};

struct pack_key {
  const int* rows;
  const int* cols;
  int index_bit_count;
  std::uint64_t* keys;

  __device__ void operator()(int i) const {
    keys[i] = static_cast<std::uint64_t>(rows[i]) << index_bit_count |
              static_cast<std::uint64_t>(cols[i]);
  }
};

struct unpack_key {
  const std::uint64_t* keys;
  int index_bit_count;
  int* rows;
  int* cols;

  __device__ void operator()(int i) const {
    rows[i] = static_cast<int>(keys[i] >> index_bit_count);
    cols[i] = static_cast<int>(keys[i] & ((1U << index_bit_count) - 1));
  }
};

/// Copies the coordinates, because cuSPARSE sorts in place, and initializes the permutation.
struct prepare_sort {
  const int* rows;
  const int* cols;
  int* row_copy;
  int* col_copy;
  int* permutation;

  __device__ void operator()(int i) const {
    row_copy[i] = rows[i];
    col_copy[i] = cols[i];
    permutation[i] = i;
  }
};

struct gather_and_pack {
  pack_key pack;
  const float* values;
  const int* permutation;
  float* gathered;

  __device__ void operator()(int i) const {
    pack(i);
    gathered[i] = values[permutation[i]];
  }
};

struct add_values {
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct flag_mismatch {
  csr_arrays a;
  csr_arrays b;
  int dimension;
  int entry_count;
  int* mismatch_flag;

  __device__ void operator()(int i) const {
    if (i <= dimension && a.offsets[i] != b.offsets[i]) *mismatch_flag = 1;
    if (i < entry_count && (a.cols[i] != b.cols[i] || a.values[i] != b.values[i]))
      *mismatch_flag = 1;
  }
};

int download_int(const int* device_value, cudaStream_t stream) {
  int value = 0;
  GPUTIME_CHECK(cudaMemcpyAsync(&value, device_value, sizeof value, cudaMemcpyDefault, stream));
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  return value;
}

}  // namespace

template <class T>
T* conversion_fixture::allocate(std::size_t count) {
  return allocations_.emplace_back(count * sizeof(T)).template get_pointer<T>();
}

conversion_fixture::conversion_fixture(int capacity, cudaStream_t stream) : stream_{stream} {
  const auto count = static_cast<std::size_t>(capacity);
  for (int** array :
       {&rows, &cols, &gputime_output.offsets, &gputime_output.cols, &baseline_output.offsets,
        &baseline_output.cols, &scratch_rows_, &permutation_}) {
    *array = allocate<int>(count);
  }
  for (float** array :
       {&values, &gputime_output.values, &baseline_output.values, &sorted_values_}) {
    *array = allocate<float>(count);
  }
  for (std::uint64_t*& array : keys_) array = allocate<std::uint64_t>(count);
  device_count_ = allocate<int>(1);
  GPUTIME_CHECK(cusparseCreate(&cusparse_));
  GPUTIME_CHECK(cusparseSetStream(cusparse_, stream));
  GPUTIME_CHECK(cusparseXcoosort_bufferSizeExt(cusparse_, capacity / 16, capacity / 16, capacity,
                                               rows, cols, &scratch_bytes_));
  scratch_bytes_ += 16 * count;  // Enough for CUB, which validates the size.
  scratch_ = allocate<char>(scratch_bytes_);
}

conversion_fixture::~conversion_fixture() { cusparseDestroy(cusparse_); }

void conversion_fixture::generate_matrix(sparsity_pattern pattern, int entry_count) {
  nnz = entry_count;
  dimension = entry_count / 16;
  for_each_index(nnz, stream_, generate_entry{pattern, dimension, nnz, rows, cols, values});
  for (const csr_arrays& output : {gputime_output, baseline_output}) {
    gputime::poison(output.offsets, static_cast<std::size_t>(dimension) + 1, stream_);
    gputime::poison(output.values, static_cast<std::size_t>(nnz), stream_);
  }
}

int conversion_fixture::get_index_bit_count() const {
  return 32 - __builtin_clz(static_cast<unsigned>(dimension - 1));
}

int conversion_fixture::convert_with_cub() {
  for_each_index(nnz, stream_, pack_key{rows, cols, get_index_bit_count(), keys_[0]});
  GPUTIME_CHECK(cub::DeviceRadixSort::SortPairs(scratch_, scratch_bytes_, keys_[0], keys_[1],
                                                values, sorted_values_, nnz, 0,
                                                2 * get_index_bit_count(), stream_));
  return sum_and_compress(keys_[1]);
}

int conversion_fixture::convert_with_cusparse() {
  for_each_index(nnz, stream_,
                 prepare_sort{rows, cols, scratch_rows_, baseline_output.cols, permutation_});
  GPUTIME_CHECK(cusparseXcoosortByRow(cusparse_, dimension, dimension, nnz, scratch_rows_,
                                      baseline_output.cols, permutation_, scratch_));
  const pack_key pack{scratch_rows_, baseline_output.cols, get_index_bit_count(), keys_[1]};
  for_each_index(nnz, stream_, gather_and_pack{pack, values, permutation_, sorted_values_});
  return sum_and_compress(keys_[1]);
}

int conversion_fixture::sum_and_compress(const std::uint64_t* sorted_keys) {
  GPUTIME_CHECK(cub::DeviceReduce::ReduceByKey(scratch_, scratch_bytes_, sorted_keys, keys_[0],
                                               sorted_values_, baseline_output.values,
                                               device_count_, add_values{}, nnz, stream_));
  const int count = download_int(device_count_, stream_);
  for_each_index(count, stream_,
                 unpack_key{keys_[0], get_index_bit_count(), scratch_rows_, baseline_output.cols});
  GPUTIME_CHECK(cusparseXcoo2csr(cusparse_, scratch_rows_, count, dimension,
                                 baseline_output.offsets, CUSPARSE_INDEX_BASE_ZERO));
  GPUTIME_CHECK(cudaStreamSynchronize(stream_));
  return count;
}

void conversion_fixture::enqueue_cusparse_compress() {
  GPUTIME_CHECK(cusparseXcoo2csr(cusparse_, rows, nnz, dimension, baseline_output.offsets,
                                 CUSPARSE_INDEX_BASE_ZERO));
}

bool conversion_fixture::outputs_match(int entry_count) const {
  GPUTIME_CHECK(cudaMemsetAsync(device_count_, 0, sizeof *device_count_, stream_));
  for_each_index(
      nnz, stream_,
      flag_mismatch{gputime_output, baseline_output, dimension, entry_count, device_count_});
  return download_int(device_count_, stream_) == 0;
}

}  // namespace bench::coo
