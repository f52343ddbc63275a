#pragma once

#include <gputime/profile.hpp>

namespace gputime::output::json {

/// Checks that `data`, which was read from a file, satisfies what the writers and the analysis
/// assume.
/// @throws parse_error for the first violation.
void check_invariants(const profile& data);

}  // namespace gputime::output::json
