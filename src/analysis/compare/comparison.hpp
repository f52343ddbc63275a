// The result of comparing one region or kernel between two runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/estimates.hpp"

namespace gputime::analysis {

enum class comparison_result : std::uint8_t {
  unchanged,  ///< The difference is within the threshold or the noise.
  slower,
  faster,
  failing,       ///< Failures or a fault have appeared or grown.
  inconclusive,  ///< A run has no time, or the difference may come from an upper bound.
  added,         ///< Only the new run has the region or kernel.
  removed,       ///< Only the old run has it.
  empty          ///< The region had GPU work in the old run, and has none in the new run.
};

/// The statistic that is compared.
enum class comparison_metric : std::uint8_t {
  gpu_median,
  gpu_mean,
  gpu_lower_bound,  ///< The new run's confirmed GPU work, against the old run's mean.
  gpu_p10,
  gpu_p25,
  gpu_p75,
  gpu_p90,
  gpu_p99,
  gpu_first_call,
  gpu_slowest_rank,
  host_median,
  host_mean,
  host_p25,
  host_p75,
  host_first_call,
  host_slowest_rank,
  kernel_mean,
  between_regions,  ///< The total time between the outermost regions.
  wall_time         ///< The length of a run to which regions were added.
};

/// One run's measurement of a region or a kernel.
struct run_measurement {
  std::uint64_t calls = 0;
  std::optional<time_estimate> time;  ///< Empty if the run lacks the compared statistic.
};

/// The comparison of one region or kernel between two runs.
struct comparison {
  std::vector<std::string> path;  ///< For a kernel, its region's path followed by its own name.
  std::optional<int> device;      ///< Set only if either run has several devices.
  comparison_metric metric = comparison_metric::gpu_median;
  run_measurement before;
  run_measurement after;
  duration noise{};  ///< The largest difference in this direction that a rerun could explain.
  comparison_result result = comparison_result::unchanged;
  std::string detail{};  ///< The cause of `result`, if the times do not show it. Not escaped.

  [[nodiscard]] bool is_regression() const {
    return result == comparison_result::slower || result == comparison_result::failing;
  }
};

}  // namespace gputime::analysis
