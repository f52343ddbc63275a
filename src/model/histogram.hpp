#pragma once

#include <gputime/profile.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace gputime::model {

/// A histogram of durations with logarithmic buckets. Each duration is within 0.4% or 8 ns of its
/// bucket's midpoint. Buckets are allocated in pages, on first use.
class histogram {
 public:
  /// Adds `count` calls that each took `time`.
  void add(duration time, std::uint64_t count);

  /// Adds every call counted in `other`.
  void merge(const histogram& other);

  /// @return The non-empty buckets, by ascending time.
  [[nodiscard]] std::vector<bucket> get_buckets() const;

 private:
  static constexpr unsigned page_size = 16;

  using page = std::array<std::uint64_t, page_size>;

  page& get_or_allocate_page(unsigned page_number);

  std::vector<page> pages_;
  /// For each page number, 1 + the page's index in `pages_`, or 0 if it is not allocated.
  std::vector<std::uint16_t> page_table_;
};

/// Quantizes a value like a floating-point number, keeping `mantissa_bits` bits after its highest
/// set bit. A value with no more bits than that is its own bucket.
///
/// @param value The value to quantize.
/// @param mantissa_bits The base-2 logarithm of the number of buckets per power of two.
/// @return The bucket's index, which never decreases as `value` grows.
std::uint64_t get_logarithmic_bucket(std::uint64_t value, unsigned mantissa_bits) noexcept;

/// The index of a histogram's last bucket, which begins at more than 2,000 years.
inline constexpr unsigned max_bucket_index = 56 * 128;

/// @param time Any duration; one outside the histogram's range is clamped to it.
/// @return The index of the bucket that contains `time`, from 0 to `max_bucket_index`.
unsigned get_bucket_index(duration time) noexcept;

/// @param bucket_index From 0 to `max_bucket_index`.
/// @return The duration at the middle of that bucket.
duration get_bucket_midpoint(unsigned bucket_index) noexcept;

/// @param distribution A list of buckets.
/// @return The sum of their call counts.
std::uint64_t count_calls(const std::vector<bucket>& distribution) noexcept;

/// Computes a quantile, interpolating linearly between the two nearest calls.
///
/// @param distribution The buckets, by ascending time.
/// @param fraction The fraction of calls below the result, from 0 to 1: 0.5 for the median.
/// @param min The exact time of the fastest call.
/// @param max The exact time of the slowest call.
/// @return The quantile, from `min` to `max`.
duration compute_quantile(const std::vector<bucket>& distribution, double fraction, duration min,
                          duration max) noexcept;

}  // namespace gputime::model
