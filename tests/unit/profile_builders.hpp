// Builders of small profiles with known values.
#pragma once

#include "text_helpers.hpp"

#include <gputime/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace unit_test {

using gputime::duration;

/// @return Statistics whose median is `call_time_ns`, and whose other values all differ from it.
inline gputime::statistics make_statistics(double call_time_ns, std::uint64_t calls) {
  const duration time{call_time_ns};
  gputime::statistics result;
  result.total = result.at_least = time * static_cast<double>(calls);
  result.first = 4 * time;
  result.median = time;
  result.mean = 1.1 * time;
  result.min = time / 2;
  result.p95 = 2 * time;
  result.max = 3 * time;
  return result;
}

inline gputime::region make_region(std::vector<std::string> path, double call_time_ns,
                                   std::uint64_t calls = 10, std::optional<int> device = 0) {
  gputime::region result;
  result.path = std::move(path);
  result.device = device;
  result.calls = calls;
  result.gpu = make_statistics(call_time_ns, calls);
  result.backend = gputime::backend_kind::cuda_event;
  result.host = make_statistics(700, calls);
  return result;
}

inline void add_untimed_calls(gputime::region& region, gputime::untimed_cause cause,
                              std::uint64_t count) {
  region.untimed += count;
  region.untimed_by[cause] += count;
}

inline gputime::profile make_profile(std::vector<gputime::region> regions, int device_count = 1) {
  gputime::profile result;
  result.driver = "13.0";
  result.wall = duration{2e9};
  for (int i = 0; i < device_count; ++i)
    result.devices.push_back({i, "H100", "GPU-1", "0:1", "9.0", {}, {}, false});
  result.regions = std::move(regions);
  return result;
}

inline gputime::operation make_kernel(std::string name, double call_time_ns,
                                      std::uint64_t calls = 10) {
  gputime::operation result;
  result.name = std::move(name);
  result.calls = calls;
  result.total = duration{call_time_ns * static_cast<double>(calls)};
  result.min = duration{call_time_ns / 2};
  result.max = duration{call_time_ns * 2};
  result.shape = {{64, 64, 1}, {256, 1, 1}};
  return result;
}

/// @return A profile of four ranks and one region, in which the last rank is the slowest.
inline gputime::profile make_merged_profile() {
  gputime::profile result = make_profile({make_region({"solve"}, 8e5)});
  result.ranks.emplace().count = 4;
  const gputime::rank_spread spread{
      4, {duration{1e6}, 0, "a"}, duration{2e6}, {duration{5e6}, 3, "=b\n"}};
  result.regions[0].ranks = {4, spread, std::nullopt};
  return result;
}

}  // namespace unit_test
