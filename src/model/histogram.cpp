#include "model/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gputime::model {
namespace {

constexpr double min_bucket_width_ns = 16;
constexpr unsigned bucket_mantissa_bits = 7;

/// Returns the time of the call at `call_index`, counting from 0 by ascending time.
duration get_order_statistic(const std::vector<bucket>& distribution, double call_index) {
  for (const bucket& entry : distribution) {
    call_index -= static_cast<double>(entry.calls);
    if (call_index < 0) return entry.time;
  }
  return distribution.empty() ? duration{} : distribution.back().time;
}

}  // namespace

std::uint64_t get_logarithmic_bucket(std::uint64_t value, unsigned mantissa_bits) noexcept {
  const auto highest_bit = static_cast<unsigned>(std::bit_width(value | 1U) - 1);
  const unsigned shift = std::max(highest_bit, mantissa_bits) - mantissa_bits;
  return (std::uint64_t{shift} << mantissa_bits) + (value >> shift);
}

unsigned get_bucket_index(duration time) noexcept {
  const double scaled = std::min(std::max(0.0, time.count() / min_bucket_width_ns), 0x1p62);
  const auto truncated = static_cast<std::uint64_t>(static_cast<std::int64_t>(scaled));
  return static_cast<unsigned>(get_logarithmic_bucket(truncated, bucket_mantissa_bits));
}

duration get_bucket_midpoint(unsigned bucket_index) noexcept {
  const unsigned shift = std::max(bucket_index >> bucket_mantissa_bits, 1U) - 1;
  const unsigned mantissa = bucket_index - (shift << bucket_mantissa_bits);
  return duration{(mantissa + 0.5) * static_cast<double>(std::uint64_t{1} << shift) *
                  min_bucket_width_ns};
}

std::uint64_t count_calls(const std::vector<bucket>& distribution) noexcept {
  std::uint64_t call_count = 0;
  for (const bucket& entry : distribution) call_count += entry.calls;
  return call_count;
}

duration compute_quantile(const std::vector<bucket>& distribution, double fraction, duration min,
                          duration max) noexcept {
  const double position = fraction * (static_cast<double>(count_calls(distribution)) - 1);
  const auto get_clamped_time = [&](double call_index) {
    return std::min(std::max(get_order_statistic(distribution, call_index), min), max);
  };
  const duration lower = get_clamped_time(std::floor(position));
  const duration upper = get_clamped_time(std::ceil(position));
  return lower + (upper - lower) * (position - std::floor(position));
}

histogram::page& histogram::get_or_allocate_page(unsigned page_number) {
  if (page_number >= page_table_.size()) page_table_.resize(page_number + 1);
  if (page_table_[page_number] == 0) {
    pages_.emplace_back();
    page_table_[page_number] = static_cast<std::uint16_t>(pages_.size());
  }
  return pages_[page_table_[page_number] - 1];
}

void histogram::add(duration time, std::uint64_t count) {
  const unsigned bucket_index = get_bucket_index(time);
  get_or_allocate_page(bucket_index / page_size)[bucket_index % page_size] += count;
}

void histogram::merge(const histogram& other) {
  for (unsigned page_number = 0; page_number < other.page_table_.size(); ++page_number) {
    if (other.page_table_[page_number] == 0) continue;
    const page& source = other.pages_[other.page_table_[page_number] - 1];
    page& destination = get_or_allocate_page(page_number);
    for (unsigned i = 0; i < page_size; ++i) destination[i] += source[i];
  }
}

std::vector<bucket> histogram::get_buckets() const {
  std::vector<bucket> buckets;
  for (unsigned page_number = 0; page_number < page_table_.size(); ++page_number) {
    if (page_table_[page_number] == 0) continue;
    const page& counts = pages_[page_table_[page_number] - 1];
    for (unsigned i = 0; i < page_size; ++i) {
      if (counts[i] == 0) continue;
      buckets.push_back({get_bucket_midpoint(page_number * page_size + i), counts[i]});
    }
  }
  return buckets;
}

}  // namespace gputime::model
