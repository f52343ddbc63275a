#pragma once

#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/export.hpp>
#include <gputime/error.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace gputime::kernels {

/// Options of a `coo_to_csr` converter, fixed at construction.
struct coo_options {
  int base = 0;                  ///< Index base of rows, columns and offsets: 0 or 1.
  bool keep_duplicates = false;  ///< Keep duplicates in input order instead of summing them.
  bool compress_only = false;    ///< Disable `run`, which needs nearly all of the workspace.
};

namespace detail {

/// The constructor arguments of `coo_to_csr`, with the sizes of its two types.
struct coo_problem {
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t nnz;
  std::size_t index_bytes;
  std::size_t value_bytes;
  coo_options options;
};

/// The array arguments of `coo_to_csr::run`, type-erased.
struct coo_arrays {
  const void* row;
  const void* col;
  const void* value;
  void* out_offsets;
  void* out_col;
  void* out_value;
};

/// The type-erased implementation of `coo_to_csr`.
class GPUTIME_API coo_converter {
 public:
  explicit coo_converter(const coo_problem& problem);
  coo_converter(coo_converter&&) noexcept;
  coo_converter& operator=(coo_converter&&) noexcept;
  ~coo_converter();

  std::int64_t run(const coo_arrays& arrays, cudaStream_t stream);
  void compress(const void* sorted_row, void* out_offsets, cudaStream_t stream);

 private:
  class state;
  /// @throws gputime::error if this object has been moved from.
  state& get_state();

  std::unique_ptr<state> state_;
};

}  // namespace detail

/// Converts sparse matrices of one shape from coordinate (COO) to compressed sparse row (CSR)
/// format, on the device that was current at construction. Calls block until the result is
/// complete, so they cannot be captured in a graph. A converter supports one call at a time.
///
///     gputime::kernels::coo_to_csr<int, float> convert{rows, cols, nnz};
///     const auto written = convert.run(row, col, value, offsets, out_col, out_value, stream);
///
/// @tparam Index A signed integer type of 32 or 64 bits.
/// @tparam Value `float` or `double`.
template <class Index, class Value>
class coo_to_csr {
  static_assert(std::is_integral_v<Index> && std::is_signed_v<Index> &&
                    (sizeof(Index) == 4 || sizeof(Index) == 8),
                "Index must be a signed integer of 32 or 64 bits");
  static_assert(std::is_same_v<Value, float> || std::is_same_v<Value, double>,
                "Value must be float or double");

 public:
  /// Allocates the workspace on the current device: about 25 bytes per entry for `float` and 33 for
  /// `double`. The sizes may have any integer types.
  ///
  /// @param rows The number of rows of the matrix.
  /// @param cols The number of columns of the matrix.
  /// @param nnz The number of input entries, duplicates included.
  /// @param options The index base, the handling of duplicates, and whether `run` is available.
  /// @throws gputime::error if a size or `options.base` is out of range, or a CUDA call fails.
  template <class Rows, class Cols, class Count,
            class = std::enable_if_t<std::is_integral_v<std::common_type_t<Rows, Cols, Count>>>>
  coo_to_csr(Rows rows, Cols cols, Count nnz, const coo_options& options = {})
      : converter_{{static_cast<std::int64_t>(rows), static_cast<std::int64_t>(cols),
                    static_cast<std::int64_t>(nnz), sizeof(Index), sizeof(Value), options}} {}

  /// Converts `nnz` entries in any order. The output columns are sorted within each row. Duplicates
  /// are added in input order, in groups of 1,024 whose sums are then added in order. Every array
  /// must be accessible from the device; an input array may also be passed as an output.
  ///
  /// @param row The `nnz` row indices.
  /// @param col The `nnz` column indices.
  /// @param value The `nnz` values.
  /// @param out_offsets Receives the `rows + 1` row offsets.
  /// @param out_col Receives up to `nnz` column indices.
  /// @param out_value Receives up to `nnz` values.
  /// @param stream The stream to run on.
  /// @return The number of entries written to `out_col` and `out_value`.
  /// @throws gputime::error if an index is out of range: the message names the first such entry,
  ///   and nothing is written. Also if an array is null, misaligned or inaccessible, `stream` is
  ///   being captured, another device is current, `compress_only` is set, this object has been
  ///   moved from, or a CUDA error is pending or occurs.
  template <bool PerThread = GPUTIME_DETAIL_PER_THREAD>
  std::int64_t run(const Index* row, const Index* col, const Value* value, Index* out_offsets,
                   Index* out_col, Value* out_value, cudaStream_t stream = nullptr) {
    return converter_.run({row, col, value, out_offsets, out_col, out_value},
                          gputime::detail::resolve_default_stream<PerThread>(stream));
  }

  /// Computes the row offsets from row indices that are already sorted.
  ///
  /// @param sorted_row The `nnz` row indices, in non-decreasing order.
  /// @param out_offsets Receives the `rows + 1` row offsets.
  /// @param stream The stream to run on.
  /// @throws gputime::error if an index is out of range or out of order: the message names the
  ///   first such entry, and the contents of `out_offsets` are unspecified. Also if an array is
  ///   null, misaligned or inaccessible, `stream` is being captured, another device is current,
  ///   this object has been moved from, or a CUDA error is pending or occurs.
  template <bool PerThread = GPUTIME_DETAIL_PER_THREAD>
  void compress(const Index* sorted_row, Index* out_offsets, cudaStream_t stream = nullptr) {
    converter_.compress(sorted_row, out_offsets,
                        gputime::detail::resolve_default_stream<PerThread>(stream));
  }

 private:
  detail::coo_converter converter_;
};

}  // namespace gputime::kernels
