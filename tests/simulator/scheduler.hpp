// Schedules GPU operations. Start and end times are computed at submission, so there is no
// background thread and no backlog of pending operations.
#pragma once

#include <cstdint>
#include <utility>

#include "capture.hpp"
#include "objects.hpp"

namespace sim::detail {

/// Returns the value of the GPU clock of `context` at host time `time`.
std::uint64_t to_gpu_timestamp(const context_state& context, time_point time);

/// Converts `gpu_duration` from the GPU clock to the host clock.
duration to_host_duration(const context_state& context, duration gpu_duration);

/// Returns the bounds from all operations that a new operation on `stream` depends on.
schedule_bounds get_dependency_bounds(const stream_state& stream);

/// Advances the host clock by the cost of a submission, and returns the operation's start time.
time_point begin_operation(stream_state& stream, operation_kind kind);

/// Like `begin_operation`, for a kernel that may start before the preceding kernel ends.
time_point begin_dependent_kernel(stream_state& stream);

/// Records `execution` as the last operation of `stream`.
void end_operation(stream_state& stream, operation_kind kind, interval execution);

/// Returns whether the calling thread can already observe work that ends at `completion_time`.
bool is_complete(const context_state& context, time_point completion_time);

/// Advances the calling thread's clock until it can observe `completion_time` or an earlier fault.
/// Always counts as a wait.
void wait_for_gpu(const context_state& context, time_point completion_time);

/// Advances the calling thread's clock to `time`. Counts as a wait only if `time` is in the future.
void block_until(time_point time);

/// Executes or captures a kernel, a copy or a memset. `work` has the signature of `node_work`.
template <class Work>
void submit_work(stream_state& stream, Work work, operation_kind kind = operation_kind::work) {
  if (should_capture(stream)) {
    add_captured_node(stream, std::move(work));
    return;
  }
  const time_point start = begin_operation(stream, kind);
  end_operation(stream, kind, {start, start + work(stream, start)});
}

}  // namespace sim::detail
