#pragma once

#include <gputime/duration.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace gputime::detail {

/// Returns a median of `times` that is finer than the clock's `resolution`. A time between two
/// clock ticks is measured as either, and more often as the nearer, so this interpolates between
/// the mid-ranks of tied values (Parzen's mid-quantile). `times` must not be empty.
inline duration compute_interpolated_median(std::vector<duration> times, duration resolution) {
  std::sort(times.begin(), times.end());
  const duration lower_middle = times[(times.size() - 1) / 2];
  const duration middle = times[times.size() / 2];
  if (lower_middle != middle) return (lower_middle + middle) / 2;

  const auto find_ties = [&](duration time) {
    return std::equal_range(times.begin(), times.end(), time);
  };
  // The number of values below `time` minus the number above it.
  const auto compute_imbalance = [&](duration time) {
    const auto [first, last] = find_ties(time);
    return static_cast<double>((first - times.begin()) - (times.end() - last));
  };
  const double imbalance = compute_imbalance(middle);
  if (imbalance == 0) return middle;
  const duration neighbor =
      imbalance > 0 ? *(find_ties(middle).first - 1) : *find_ties(middle).second;
  // A neighbor more than `resolution` away is an outlier, not a quantization of the same time.
  return middle + std::clamp(neighbor - middle, -resolution, resolution) * imbalance /
                      (imbalance - compute_imbalance(neighbor));
}

/// A median and its confidence interval.
struct median_estimate {
  double median = 0;
  double low = 0;
  double high = 0;
  double confidence = 0;

  /// Returns a copy whose interval extends `margin` further on each side, but not below 0.
  [[nodiscard]] median_estimate widen_interval(double margin) const {
    return {median, std::max(low - margin, 0.0), high + margin, confidence};
  }

  /// Whether both ends of the interval are within `relative_error` of the median.
  [[nodiscard]] bool meets_precision(double relative_error) const {
    return std::max(high - median, median - low) <= relative_error * median;
  }
};

/// The median of independent values. Its confidence interval is valid for any distribution and
/// under optional stopping. It inverts Robbins' sequential sign test: the probability that k of n
/// values ever fall on one side of the median with (n + 1) C(n, k) / 2^n <= alpha is at most alpha.
class running_median {
 public:
  void add(double value) {
    sorted_values_.insert(std::upper_bound(sorted_values_.begin(), sorted_values_.end(), value),
                          value);
  }

  [[nodiscard]] double get_median() const {
    return (sorted_values_[(sorted_values_.size() - 1) / 2] +
            sorted_values_[sorted_values_.size() / 2]) /
           2;
  }

  /// Returns the median and its interval at `confidence`. If there are too few values for that,
  /// returns their full range and the lower confidence that it has.
  [[nodiscard]] median_estimate get_estimate(double confidence) const {
    const std::size_t count = sorted_values_.size();
    const auto n = static_cast<double>(count);
    const double max_log_alpha = std::log(1 - confidence);
    double log_alpha = std::log(n + 1) - n * std::log(2.0);
    if (log_alpha > max_log_alpha) confidence = std::max(1 - std::exp(log_alpha), 0.0);

    std::size_t tail_count = 0;  // Values outside the interval, on each side.
    for (; 2 * tail_count + 2 < count; ++tail_count) {
      log_alpha +=
          std::log(static_cast<double>(count - tail_count) / static_cast<double>(tail_count + 1));
      if (log_alpha > max_log_alpha) break;
    }
    return {get_median(), sorted_values_[tail_count], sorted_values_[count - 1 - tail_count],
            confidence};
  }

 private:
  std::vector<double> sorted_values_;
};

}  // namespace gputime::detail
