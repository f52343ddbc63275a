#pragma once

#include <gputime/detail/format_duration.hpp>
#include <gputime/detail/format_number.hpp>
#include <gputime/duration.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace gputime::detail {

/// The times of all measured runs of one body. It detects a body whose median is not its cost per
/// run, such as one that does most of its work in every 15th run.
class run_time_distribution {
 public:
  void add(duration time) {
    times_.push_back(time);
    total_ += time;
    min_ = std::min(min_, time);
    max_ = std::max(max_, time);
  }

  [[nodiscard]] std::size_t get_count() const noexcept { return times_.size(); }
  [[nodiscard]] duration get_mean() const noexcept {
    return total_ / static_cast<double>(times_.size());
  }

  /// Whether the mean differs from `median` by more than noise would explain.
  [[nodiscard]] bool is_skewed(duration median) const noexcept {
    constexpr double max_relative_difference = 0.1;
    constexpr std::chrono::nanoseconds max_absolute_difference{250};
    return std::chrono::abs(get_mean() - median) >
           max_relative_difference * median + max_absolute_difference;
  }

  /// Whether more runs are needed: the times are skewed, and one extreme run more or less would
  /// change the mean by more than the fraction `precision`. They also dilute a single outlier.
  [[nodiscard]] bool needs_more_runs(duration median, double precision) const noexcept {
    return is_skewed(median) && max_ - min_ > precision * total_;
  }

  /// Describes the runs that separate the mean from `median`. Returns nullopt if the times are not
  /// skewed.
  [[nodiscard]] std::optional<std::string> describe_skew(duration median) const {
    if (!is_skewed(median)) return std::nullopt;
    const duration mean = get_mean();
    std::vector<std::size_t> outlier_indexes;
    duration outlier_total{};
    for (std::size_t i = 0; i < times_.size(); ++i) {
      if (mean > median ? times_[i] < mean : times_[i] > mean) continue;
      outlier_indexes.push_back(i);
      outlier_total += times_[i];
    }
    const auto outlier_count = static_cast<double>(outlier_indexes.size());
    const double period = compute_period(outlier_indexes);
    return "1 run in " + format_number(period, period < 10 ? 1 : 0) + " takes " +
           format_duration(outlier_total / outlier_count) + ", so the mean is " +
           format_duration(mean);
  }

 private:
  /// The runs per outlier. Their spacing gives that exactly if it predicts their number, whereas
  /// the ratio of the counts depends on where the runs began and ended.
  [[nodiscard]] double compute_period(const std::vector<std::size_t>& outlier_indexes) const {
    const auto run_count = static_cast<double>(times_.size());
    const auto outlier_count = static_cast<double>(outlier_indexes.size());
    if (outlier_count < 3) return run_count / outlier_count;
    const double spacing =
        static_cast<double>(outlier_indexes.back() - outlier_indexes.front()) / (outlier_count - 1);
    return std::abs(run_count / spacing - outlier_count) < 1 ? spacing : run_count / outlier_count;
  }

  std::vector<duration> times_;
  duration total_{};
  duration min_ = duration::max();
  duration max_{};
};

}  // namespace gputime::detail
