#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/time_sample.hpp>
#include <gputime/profile.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "core/invocation_metadata.hpp"
#include "model/histogram.hpp"
#include "support/lazy_value.hpp"

namespace gputime::core {

/// The host or GPU durations of a region's invocations, in bounded memory.
class duration_accumulator {
 public:
  /// Adds `count` invocations that each took `time`.
  void add(const detail::time_sample& time, const invocation_metadata& metadata,
           std::uint64_t count = 1);

  /// This accumulator keeps its first invocation; that of `other` becomes a subsequent one.
  void merge(const duration_accumulator& other);

  [[nodiscard]] std::uint64_t get_count() const {
    return subsequent_->values.count + (first_ ? 1 : 0);
  }
  [[nodiscard]] std::uint64_t get_bounded_count() const { return bounded_count_; }
  [[nodiscard]] duration get_mean() const;
  [[nodiscard]] std::optional<std::int64_t> get_slowest_tag() const;

  /// Empty if nothing was added. Start times are relative to `origin`.
  [[nodiscard]] std::optional<statistics> summarize(detail::host_time origin = {}) const;

  /// Estimates the total if `skipped_count` more invocations had been timed.
  [[nodiscard]] std::optional<estimate> estimate_total(std::uint64_t skipped_count) const;

 private:
  struct distribution {
    std::uint64_t count = 0;
    duration sum{};
    duration min = duration::max();
    duration max{};
    model::histogram buckets;

    void add(duration time, std::uint64_t added_count);
    void merge(const distribution& other);
    [[nodiscard]] duration compute_quantile(double fraction) const;
  };

  /// Sums for a weighted mean and its variance, of durations x with weights w.
  struct weighted_sums {
    double w = 0, wx = 0, ww = 0, wwx = 0, wwxx = 0;

    void merge(const weighted_sums& other);
  };

  /// Declared bytes or floating-point operations, and the time of the invocations that declared
  /// them.
  struct work_sums {
    declared_work total;
    duration time_lower_bound{};

    void add(double amount, const detail::time_sample& time, std::uint64_t count);
    void merge(const work_sums& other);
    [[nodiscard]] std::optional<declared_work> summarize() const;
  };

  struct timed_invocation {
    detail::time_sample time;
    invocation_metadata metadata;
  };

  /// All invocations but the first. It is most of the size, and many regions have only one call.
  struct subsequent_invocations {
    distribution values;
    std::optional<distribution> lower_bounds;  ///< Kept only once some value is an upper bound.
    std::vector<slow_call> slowest;
    work_sums bytes;
    work_sums flops;
    weighted_sums sampled;  ///< Weighted by `preceding_skipped_count`.

    void add(const detail::time_sample& time, const invocation_metadata& metadata,
             std::uint64_t count);
    void merge(const subsequent_invocations& other);
    [[nodiscard]] const distribution& get_lower_bounds() const {
      return lower_bounds ? *lower_bounds : values;
    }
  };

  std::optional<timed_invocation> first_;
  support::lazy_value<subsequent_invocations> subsequent_;
  std::uint64_t bounded_count_ = 0;
};

}  // namespace gputime::core
