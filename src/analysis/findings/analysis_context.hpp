#pragma once

#include <gputime/profile.hpp>

#include <vector>

#include "analysis/profile_tree.hpp"
#include "model/backend_queries.hpp"

namespace gputime::analysis {

/// The input of every rule: a profile, and the values derived from it that several rules need.
struct analysis_context {
  /// @param source The profile, which must outlive the context.
  explicit analysis_context(const profile& source);

  /// Selects the advice that the user can follow.
  ///
  /// @param if_linked The advice for a program that links gputime.
  /// @param if_injected The advice under `gputime run`, which names no function or macro.
  [[nodiscard]] const char* select_advice(const char* if_linked, const char* if_injected) const {
    return model::was_injected(data) ? if_injected : if_linked;
  }

  const profile& data;
  profile_tree tree;
  duration gpu_time_lower_bound{};  ///< Summed over the root regions.
  duration longest_gpu_call{};      ///< The longest GPU time of any call of a leaf region.
  /// The devices on which some call was timed. The state of other devices affects no measurement.
  std::vector<const device_profile*> timed_devices;
};

}  // namespace gputime::analysis
