// The ways in which a region can stop working, as opposed to becoming slower. In each function,
// `before` and `after` are the same region in the old run and in the new run.
#pragma once

#include <gputime/profile.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace gputime::analysis {

/// @return The fault or failed calls that have appeared or grown, or a new pending error, if any.
std::optional<std::string> describe_new_failure(const region& before, const region& after);

/// @return Whether `before` has GPU times, and `after` has lost all or nearly all of them.
bool has_become_untimed(const region& before, const region& after);

/// @return Whether `before` has GPU work, and `after` was timed and has none.
bool has_become_empty(const region& before, const region& after);

/// @return Whether a fall in GPU time is also consistent with doing the work on the CPU.
bool may_have_moved_to_host(const region& before, const region& after);

/// @return Whether `data`, or any rank that it was merged from, has a finding of `kind`.
bool has_finding_of_kind(const profile& data, std::string_view kind);

}  // namespace gputime::analysis
