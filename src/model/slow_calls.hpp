#pragma once

#include <gputime/profile.hpp>

#include <algorithm>
#include <vector>

namespace gputime::model {

/// Inserts a call into a list of the slowest calls, after any call with the same time, and
/// truncates the list to `statistics::max_slowest_count` entries.
///
/// @param slowest The list, sorted by descending time.
/// @param call The call to insert.
inline void insert_slow_call(std::vector<slow_call>& slowest, const slow_call& call) {
  const auto is_faster = [&](const slow_call& listed) { return listed.time < call.time; };
  slowest.insert(std::ranges::find_if(slowest, is_faster), call);
  if (slowest.size() > statistics::max_slowest_count) slowest.resize(statistics::max_slowest_count);
}

}  // namespace gputime::model
