#pragma once

#include <gputime/profile.hpp>

#include <optional>
#include <vector>

namespace gputime::output {

/// The kernels of a whole run, each summed over every region and device.
struct kernel_ranking {
  std::vector<operation> kernels;  ///< By descending total time.
  duration total{};                ///< The sum of their totals.
  duration max_region_total{};  ///< The largest part of `total` that one region launched directly.

  /// @return The total of `kernel` divided by that of all kernels; empty if that is zero.
  [[nodiscard]] std::optional<double> compute_share(const operation& kernel) const {
    return total > duration::zero() ? std::optional{kernel.total / total} : std::nullopt;
  }
};

/// @return The ranking of the kernels in the regions of `data`. Copies and memsets are left out.
kernel_ranking rank_kernels(const profile& data);

}  // namespace gputime::output
