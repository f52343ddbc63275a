#pragma once

#include <optional>
#include <string>

#include "analysis/profile_tree.hpp"

namespace gputime::output {

/// @return Whether `work` has a positive amount and a positive time.
bool has_rate(const std::optional<declared_work>& work);

/// @return The statistics from which the rates of `node`'s region are computed; null if there are
/// none.
const statistics* find_rate_statistics(const analysis::profile_node& node);

/// @return The FLOP rate and bandwidth of `node`'s region; empty unless it declared bytes or flops.
std::string format_rates(const analysis::profile_node& node);

}  // namespace gputime::output
