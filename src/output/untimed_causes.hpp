#pragma once

#include <gputime/profile.hpp>

#include <string_view>

namespace gputime::output {

struct cause_description {
  std::string_view key;     ///< The key in a saved profile.
  std::string_view reason;  ///< Completes "3 untimed: " and "Untimed because ".
  std::string_view fix;     ///< What the user can do about it.
  /// Replaces `fix` under `gputime run`, unless it is empty. It names no function or macro.
  std::string_view injected_fix{};
};

constexpr cause_description describe_cause(untimed_cause cause) {
  switch (cause) {
    case untimed_cause::no_context:
      return {"no_context", "CUDA had no context when the call began",
              "call gputime::prewarm_all_devices() first", "use the GPU once before the range"};
    case untimed_cause::captured:
      return {"captured", "the stream was being captured into a graph",
              "time the graph's launch, or set GPUTIME_GRAPHS=on before prewarming",
              "put a range around the graph's launch"};
    case untimed_cause::skipped:
      return {"skipped", "timing would have exceeded the overhead budget",
              "raise GPUTIME_BUDGET to time more calls"};
    case untimed_cause::backlog:
      return {"backlog", "too many earlier calls were pending on the GPU",
              "synchronize periodically, or time a larger region"};
    case untimed_cause::unfinished:
      return {"unfinished", "the call had not finished",
              "close the region and synchronize before the report"};
    case untimed_cause::lost:
      return {"lost", "the stream or the context was destroyed",
              "end the region and call gputime::snapshot() before destroying either",
              "end the range and synchronize before destroying either"};
    case untimed_cause::fault:
      return {"fault", "a kernel faulted",
              "find the kernel with GPUTIME_SYNC=on or compute-sanitizer",
              "find the kernel with CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer"};
    case untimed_cause::unreadable:
      return {"unreadable", "the driver returned no valid time",
              "check that the stream is valid and belongs to the current device"};
    case untimed_cause::moved:
      return {"moved", "the thread or device changed during the call",
              "name a stream of one device that is not a default stream",
              "keep each range on one thread and one device"};
    case untimed_cause::too_deep:
      return {"too_deep", "the nesting depth limit was exceeded",
              "time a recursive function from its caller"};
    case untimed_cause::conditional:
      return {"conditional", "the call launched a graph with a conditional node",
              "CUPTI lists the node's body outside regions, so use GPUTIME_CLOCK=events",
              "the node's body is listed under (outside regions)"};
    case untimed_cause::dropped:
      return {"dropped", "CUPTI may have dropped an activity record",
              "synchronize periodically, or use GPUTIME_CLOCK=events", "synchronize periodically"};
    case untimed_cause::unknown:
      break;
  }
  return {"unknown", "no GPU time was recorded", "the cause is unknown"};
}

}  // namespace gputime::output
