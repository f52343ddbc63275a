// Which processes a profile covers: the members of `merged_ranks` other than its findings.
#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <vector>

namespace gputime::analysis {

/// Hashes the wall time, call counts and totals with FNV-1a. Saved profiles contain the result, so
/// it must not change between versions. It has 53 bits, which any JSON tool preserves.
std::uint64_t compute_digest(const profile& data);

/// @return Whether `data` is a merged profile that does not list its members, as in version 0.1.0.
bool has_unlisted_members(const profile& data);

/// @param data The profile of one process, or a merged one.
/// @return Its members, with no findings. A profile that records no rank is listed by its digest.
merged_ranks get_membership(const profile& data);

/// Adds the members of `more` to `into`. Leaves `findings` and `missing` unchanged.
void merge_membership(merged_ranks& into, const merged_ranks& more);

/// @return The ranks in `ranges`, as the fewest possible ranges, in ascending order.
std::vector<rank_range> coalesce_ranges(std::vector<rank_range> ranges);

/// @return The number of ranks in `ranges`, which must not overlap.
std::uint64_t count_ranks(const std::vector<rank_range>& ranges);

/// @return The ranks below the job's size, or below the highest included rank, that `members` does
///     not include. Empty if a member has no rank, because that member could be any of them.
std::vector<rank_range> find_missing_ranks(const merged_ranks& members);

}  // namespace gputime::analysis
