// Generates shuffled matrices on the device, and converts them with the baselines: CUB and
// cuSPARSE.
#pragma once

#include <gputime/kernels/detail/workspace.hpp>

#include <cusparse.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench::coo {

enum class sparsity_pattern : std::uint8_t {
  uniform,
  banded,            ///< Within 64 columns of the diagonal.
  power_law,         ///< The probability of a row is proportional to its index to the power -3/4.
  dominant_row,      ///< One row holds half of the entries.
  duplicates_64,     ///< Each position occurs about 64 times.
  duplicates_1000,   ///< Each position occurs about 1,000 times.
  duplicates_10000,  ///< Each position occurs about 10,000 times.
  single_position,
  sorted,  ///< Not shuffled: 16 consecutive entries per row.
};

struct csr_arrays {
  int* offsets;
  int* cols;
  float* values;
};

/// Device arrays for matrices of up to `capacity` entries. Matrices are square, with one row per 16
/// entries.
class conversion_fixture {
 public:
  conversion_fixture(int capacity, cudaStream_t stream);
  conversion_fixture(const conversion_fixture&) = delete;
  conversion_fixture& operator=(const conversion_fixture&) = delete;
  ~conversion_fixture();

  /// The values are small integers, so that their sums do not depend on the order of addition.
  void generate_matrix(sparsity_pattern pattern, int entry_count);

  // Each writes `baseline_output`. The first two sum duplicates and return the output entry count.
  int convert_with_cub();
  int convert_with_cusparse();
  void enqueue_cusparse_compress();

  /// Returns whether `gputime_output` and `baseline_output` have the same offsets, and the same
  /// first `entry_count` columns and values.
  [[nodiscard]] bool outputs_match(int entry_count) const;

  int dimension = 0;
  int nnz = 0;
  int* rows;
  int* cols;
  float* values;
  csr_arrays gputime_output;
  csr_arrays baseline_output;

 private:
  template <class T>
  T* allocate(std::size_t count);
  [[nodiscard]] int get_index_bit_count() const;
  int sum_and_compress(const std::uint64_t* sorted_keys);

  std::vector<gputime::kernels::detail::workspace> allocations_;
  cudaStream_t stream_;
  cusparseHandle_t cusparse_ = nullptr;
  std::uint64_t* keys_[2];
  int* scratch_rows_;
  int* permutation_;
  float* sorted_values_;
  int* device_count_;
  std::size_t scratch_bytes_;
  char* scratch_;
};

}  // namespace bench::coo
