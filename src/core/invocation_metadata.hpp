#pragma once

#include <gputime/detail/host_clock.hpp>

#include <cstdint>
#include <optional>

namespace gputime::core {

/// What is known of one invocation (one call of a region) besides its measured time.
struct invocation_metadata {
  bool is_first = false;
  std::optional<std::int64_t> tag;
  double preceding_skipped_count =
      0;  ///< Invocations that the budget skipped just before this one.
  double bytes = 0;
  double flops = 0;
  std::uint64_t number = 0;  ///< From 1, among the thread's invocations of the region.
  detail::host_time start_time{};
  duration host_duration{};
  std::optional<duration> off_cpu_duration{};
  std::uint64_t nested_count = 0;  ///< Invocations directly inside this one.
  std::optional<duration> busy_duration{};
};

}  // namespace gputime::core
