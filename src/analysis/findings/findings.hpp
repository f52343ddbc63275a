#pragma once

#include <gputime/profile.hpp>

#include <vector>

namespace gputime::analysis {

/// Applies every rule to a profile. docs/findings.md lists the rules.
///
/// @param data The profile to analyse; its own `findings` member is ignored.
/// @return The findings, most severe first.
std::vector<finding> compute_findings(const profile& data);

}  // namespace gputime::analysis
