// Matching of the regions and kernels of two runs.
#pragma once

#include <gputime/profile.hpp>

#include <optional>
#include <string>
#include <vector>

namespace gputime::analysis {

/// A region, or one of its kernels, in one run. It points into the run's profile.
struct comparison_item {
  const gputime::region* region = nullptr;
  const operation* kernel = nullptr;  ///< Null for the region itself.
  /// Total time of the copies to or from pageable memory, nested regions' included. CUPTI only.
  duration pageable_copy_time{};
  /// Total time of the operations that ran too few times to show their variance, nested regions'
  /// included. CUPTI only.
  duration rare_operation_time{};

  /// @return The region's path, followed by the kernel's name if this is a kernel.
  [[nodiscard]] std::vector<std::string> get_path() const;
};

/// The same region or kernel in both runs. At most one of the two is empty.
struct item_pair {
  std::optional<comparison_item> before;
  std::optional<comparison_item> after;
};

/// Matches regions and kernels by path, and by the index of their device in `profile::devices`.
///
/// @param before The profile of the old run.
/// @param after The profile of the new run.
/// @return One pair for each region and kernel of `after`, followed by those only in `before`.
std::vector<item_pair> match_items(const profile& before, const profile& after);

}  // namespace gputime::analysis
