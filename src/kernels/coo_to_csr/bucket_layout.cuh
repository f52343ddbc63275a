// Converts the bucket histogram into the output offsets of the partitioning passes.
#pragma once

#include <cub/block/block_scan.cuh>

#include <cstdint>

#include "keys.hpp"
#include "status.cuh"

namespace gputime::kernels::coo {

/// The second-pass digit of every oversized bucket, which moves its entries to the end.
inline constexpr unsigned oversized_digit = radix_size - 1;

/// The output offset of each digit value, for each of the partitioning passes.
struct bucket_layout {
  unsigned lowest_digit_offsets[radix_size];
  unsigned low_bucket_digit_offsets[radix_size];
  unsigned high_bucket_digit_offsets[radix_size];
  /// A bucket's high digit, or `oversized_digit`. Indexed by low digit, then by high digit.
  std::uint8_t second_pass_digits[radix_size][radix_size];
  /// For each bucket, the totals of all lower buckets.
  bucket_totals bucket_prefix_totals[radix_size * radix_size];
};

/// Computes the layouts of the coarse map (`blockIdx.y` 0) and the fine map (1) from `counts`.
/// Buckets form a table with one row, and one block, per value of the high digit, and one column,
/// and one thread, per value of the low digit.
__global__ void __launch_bounds__(radix_size, 1)
    compute_bucket_layouts(const unsigned* counts, bucket_maps maps, bucket_layout* bucket_layouts,
                           const conversion_status* status, mapped_host_status* host_status) {
  using totals_scan = cub::BlockScan<bucket_totals, radix_size, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ totals_scan::TempStorage scratch;
  const auto scan_totals = [&](const bucket_totals& thread_totals, bucket_totals& total) {
    bucket_totals prefix;
    totals_scan{scratch}.ExclusiveScan(
        thread_totals, prefix, bucket_totals{},
        [](bucket_totals a, bucket_totals b) { return a + b; }, total);
    __syncthreads();
    return prefix;
  };
  const bool is_fine = blockIdx.y == 1;
  const bucket_map map = is_fine ? maps.fine : maps.coarse;
  const auto get_bucket_totals = [&](unsigned bucket) {
    const unsigned* const fine_counts = counts + radix_size;
    const unsigned first = is_fine ? bucket : 2 * bucket;
    return bucket_totals::make_for_bucket(fine_counts[first] +
                                          (is_fine ? 0 : fine_counts[first + 1]));
  };
  bucket_layout* const layout = bucket_layouts + blockIdx.y;
  const unsigned low_digit = threadIdx.x;
  const unsigned high_digit = blockIdx.x;
  const unsigned last_high_digit = map.bucket_count >> map.low_digit_bits;
  if (high_digit > last_high_digit) return;
  const bool is_valid_low_digit = map.get_low_digit(low_digit) == low_digit;
  const unsigned bucket = (high_digit << map.low_digit_bits) + low_digit;

  bucket_totals column_prefix{};
#pragma unroll 16
  for (unsigned h = 0; h < (is_valid_low_digit ? high_digit : 0); ++h) {
    column_prefix = column_prefix + get_bucket_totals((h << map.low_digit_bits) + low_digit);
  }
  const bucket_totals thread_totals =
      is_valid_low_digit && bucket < map.bucket_count ? get_bucket_totals(bucket) : bucket_totals{};
  bucket_totals lower_rows_total;
  bucket_totals row_total;
  scan_totals(column_prefix, lower_rows_total);
  const bucket_totals row_prefix = scan_totals(thread_totals, row_total);
  if (is_valid_low_digit) layout->bucket_prefix_totals[bucket] = lower_rows_total + row_prefix;
  layout->second_pass_digits[low_digit][high_digit] =
      static_cast<std::uint8_t>(thread_totals.oversized_count > 0 ? oversized_digit : high_digit);
  if (low_digit == 0)
    layout->high_bucket_digit_offsets[high_digit] = lower_rows_total.in_tile_count;
  if (high_digit < last_high_digit) return;

  bucket_totals total;
  layout->lowest_digit_offsets[low_digit] =
      scan_totals({counts[low_digit], 0, 0}, total).in_tile_count;
  const bucket_totals prefix = scan_totals(column_prefix + thread_totals, total);
  layout->low_bucket_digit_offsets[low_digit] = prefix.in_tile_count + prefix.oversized_count;
  if (low_digit > high_digit) layout->high_bucket_digit_offsets[low_digit] = total.in_tile_count;
  if (low_digit == 0) host_status->totals[blockIdx.y] = total;
  if (low_digit == 0 && is_fine) host_status->status = *status;
}

}  // namespace gputime::kernels::coo
