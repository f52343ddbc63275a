// The additional data of a profile that is merged from the profiles of several ranks.
#pragma once

#include <gputime/duration.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gputime {

/// One rank's total time in a region.
struct rank_time {
  duration total{};
  int rank = 0;
  std::string host;
};

/// The spread of a region's total time over the ranks that timed it.
struct rank_spread {
  std::uint64_t ranks = 0;  ///< The number of ranks that timed the region.
  rank_time min;            ///< The fastest rank; the lowest-numbered one in a tie.
  duration mean{};
  rank_time max;             ///< The slowest rank; the lowest-numbered one in a tie.
  bool upper_bound = false;  ///< Some rank's total is an upper bound.

  /// @return The fraction by which `max.total` exceeds `mean`: 0.25 for 25%.
  [[nodiscard]] double imbalance() const noexcept {
    return mean > duration::zero() && max.total > mean ? max.total / mean - 1 : 0;
  }
};

/// Per-rank statistics of one region.
struct region_ranks {
  std::uint64_t count = 0;  ///< The number of ranks that have the region, timed or not.
  std::optional<rank_spread> gpu;
  std::optional<rank_spread> host;
};

/// The findings of all ranks that have the same `kind` and `path`.
struct rank_finding {
  std::string kind;
  std::vector<std::string> path;
  std::string message;      ///< The message reported by `rank`.
  int rank = 0;             ///< The lowest-numbered rank that has the finding.
  std::string host;         ///< The host name of `rank`.
  std::uint64_t ranks = 0;  ///< The number of ranks that have the finding.
};

/// The consecutive ranks from `first` to `last`, inclusive.
struct rank_range {
  int first = 0;
  int last = 0;
};

/// The ranks from which a profile was merged.
struct merged_ranks {
  std::uint64_t count = 0;
  /// Every finding of the ranks. `profile::findings` summarizes the most frequent ones.
  std::vector<rank_finding> findings;
  std::optional<int> job_size{};       ///< The `run_environment::ranks` of the merged profiles.
  std::string job{};                   ///< Their `run_environment::job`.
  std::vector<rank_range> included{};  ///< Their `run_environment::rank` values, ascending.
  /// The job's other ranks, ascending. Empty if some merged profile recorded no rank.
  std::vector<rank_range> missing{};
  /// A hash of each merged profile that recorded no rank, which identifies it in a later merge.
  std::vector<std::uint64_t> digests{};
};

}  // namespace gputime
