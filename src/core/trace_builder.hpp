#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/trace.hpp>

#include <cstdint>
#include <map>
#include <utility>

#include "core/trace_log.hpp"

namespace gputime::core {

/// Joins trace logs into a profile's trace, with times relative to `origin`.
class trace_builder {
 public:
  explicit trace_builder(detail::host_time origin) : origin_{origin} {}

  void add_log(const trace_log& log);
  trace build(const trace_quota& quota) &&;

 private:
  detail::host_time origin_;
  trace result_;
  std::map<std::pair<int, std::uint64_t>, std::uint32_t> track_indices_;  // By device and track id.
};

}  // namespace gputime::core
