// What the rules about single slow calls share. A call's "excess" is its time minus the region's
// median.
#pragma once

#include <gputime/profile.hpp>

#include <algorithm>

#include "analysis/findings/analysis_context.hpp"

namespace gputime::analysis {

/// An outlier takes this many times as long as a typical call.
constexpr double outlier_ratio = 5;

inline duration get_first_call_time(const statistics& stats) {
  return stats.first.value_or(duration{});
}

/// Unlike `stats.max`, this includes the first call.
inline duration get_longest_call_time(const statistics& stats) {
  return std::max(stats.max, get_first_call_time(stats));
}

/// The user cannot act on a slow call of a library's internal range, so the range that encloses it
/// is reported instead.
inline bool is_reported_through_parent(const profile_node& node) {
  return node.is_library_host_range && node.parent != nullptr;
}

/// Whether `host_time` could be a wait for timed GPU work, in a synchronizing call or on a full
/// launch queue.
inline bool may_be_waiting_for_gpu(const analysis_context& context, duration host_time) {
  constexpr double max_queue_depth = 1'024;
  return std::min(context.gpu_time_lower_bound, max_queue_depth * context.longest_gpu_call) >=
         host_time / 2;
}

}  // namespace gputime::analysis
