// Whether two runs can be compared, and the overall outcome of comparing them.
#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

namespace gputime::analysis {

/// Each value is the exit status of `gputime compare`.
enum class comparison_outcome : std::uint8_t { passed = 0, regressed = 1, incomparable = 2 };

/// Finds the reasons why the new run's times cannot show that it has no regression.
///
/// @param before The profile of the old run.
/// @param after The profile of the new run.
/// @param allow_missing Whether to accept regions that only `before` has.
/// @return One sentence for each. Text taken from the profiles is not escaped.
std::vector<std::string> find_comparison_errors(const profile& before, const profile& after,
                                                bool allow_missing);

/// Finds differences in hardware, settings or conditions that can change the times of an unchanged
/// program.
///
/// @param before The profile of the old run.
/// @param after The profile of the new run.
/// @return One sentence for each. Text taken from the profiles is not escaped.
std::vector<std::string> find_comparison_caveats(const profile& before, const profile& after);

/// A failure takes precedence over `errors`, which it often causes. `errors` take precedence over a
/// slowdown, because they make the times unreliable.
///
/// @param comparisons The result of `compare_profiles`.
/// @param errors The result of `find_comparison_errors`.
/// @return The outcome of the whole comparison.
comparison_outcome decide_outcome(const std::vector<comparison>& comparisons,
                                  const std::vector<std::string>& errors);

}  // namespace gputime::analysis
