// Separates the one-time cost of first calls from the steady state, which shares are computed from.
#pragma once

#include <gputime/profile.hpp>

#include <span>

#include "analysis/profile_node.hpp"

namespace gputime::analysis {

/// Sets `gpu_warm_up` and `host_warm_up` in each node.
///
/// @param nodes All the nodes of a tree, already linked, with parents before their children.
void compute_warm_up(std::span<profile_node> nodes);

/// @param gpu_operation One of the operations of the region of `node`.
/// @param node The region that launched it.
/// @return The portion of the operation's total that is warm-up.
duration compute_operation_warm_up(const operation& gpu_operation, const profile_node& node);

}  // namespace gputime::analysis
