// Which cells of a patch are interior. A sweep leaves the others unchanged.
#pragma once

#include <cstdint>

#include "patch.cuh"
#include "tiling.hpp"

namespace gputime::kernels::stencil {

__device__ inline bool test_bit(std::uint32_t mask, int bit) { return (mask & 1U << bit) != 0; }

/// Returns a mask whose bit `i` is set if `range` contains `first_index + i`.
__device__ inline std::uint32_t make_range_mask(index_range range, int first_index) {
  const auto make_prefix_mask = [](int length) { return __funnelshift_lc(~0U, 0, max(length, 0)); };
  return make_prefix_mask(range.end - first_index) & ~make_prefix_mask(range.begin - first_index);
}

/// The cells of a warp's patches that can be on or beyond the boundary. Each of them costs one more
/// instruction per sweep.
enum class boundary_cells { none, outer_columns, all };

template <class Patch, boundary_cells Boundary>
class interior_mask {
 public:
  /// `column_mask` has one bit per column. `interior_rows` is relative to the patch's first row.
  __device__ interior_mask(std::uint32_t column_mask, index_range interior_rows)
      : column_mask_{column_mask}, interior_rows_{interior_rows} {
    const index_range interior_bits{interior_rows.begin * Patch::width,
                                    interior_rows.end * Patch::width};
#pragma unroll
    for (int i = 0; i < word_count; ++i) {
      words_[i] = static_cast<std::uint32_t>(column_mask * row_bits >> (32 * i % Patch::width)) &
                  make_range_mask(interior_bits, 32 * i);
    }
  }

  /// Moves the mask up by one row, as sweep `sweep` moves the patch.
  __device__ void move_up(int sweep) {
#pragma unroll
    for (int i = word_count - 1; i > 0; --i)
      words_[i] = __funnelshift_l(words_[i - 1], words_[i], Patch::width);
    words_[0] =
        words_[0] << Patch::width | (interior_rows_.contains(-1 - sweep) ? column_mask_ : 0);
  }

  __device__ bool operator()(int r, int c) const {
    const int bit = r * Patch::width + c;
    if (Boundary == boundary_cells::all) return test_bit(words_[bit / 32], bit % 32);
    const bool is_outer = c == 0 || c == Patch::width - 1;
    return Boundary == boundary_cells::none || !is_outer || test_bit(column_mask_, c);
  }

 private:
  static constexpr int word_count = (Patch::height * Patch::width + 31) / 32;
  /// The bit of the first cell of each row.
  static constexpr std::uint64_t row_bits =
      ((std::uint64_t{1} << 63 / Patch::width * Patch::width) - 1) / ((1U << Patch::width) - 1);

  std::uint32_t column_mask_;
  index_range interior_rows_;
  /// One bit per cell, because one instruction can move several adjacent bits to predicates.
  std::uint32_t words_[word_count];
};

}  // namespace gputime::kernels::stencil
