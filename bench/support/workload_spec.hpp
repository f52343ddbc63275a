// A workload (GPU work and the pattern in which it is enqueued), and the loops that run it.
#pragma once

#include <harness/process.hpp>
#include <support/timers.hpp>

#include <chrono>
#include <string>

namespace bench {

using namespace std::chrono_literals;

/// Each batch is a blocking kernel, `calls_per_batch` calls and a stream synchronization.
struct queue_pattern {
  const char* name;
  int calls_per_batch;
  /// The duration of the blocking kernel: long enough for the host to enqueue the batch, or 0 for
  /// no blocking kernel.
  std::chrono::nanoseconds blocking_duration;
  int batch_count;

  [[nodiscard]] constexpr int get_call_count() const { return calls_per_batch * batch_count; }
};

/// Three kernels and two events per call still fit in the driver's queue of about 1,000 operations.
inline constexpr queue_pattern busy_stream{"busy", 180, 5ms, 1};
inline constexpr queue_pattern short_queue{"short", 3, 250us, 20};
inline constexpr queue_pattern idle_stream{"idle", 1, 0us, 100};
/// One graph of `calls_per_batch` calls, replayed `batch_count` times.
inline constexpr queue_pattern graph_replay{"graph", 50, 2ms, 20};

struct workload_spec {
  std::string name;
  queue_pattern pattern;
  work_function call;
  /// If set, the reference time covers only the last operation of a call.
  bool measures_last_operation_only = false;
};

/// Calls `run_regions` for long enough that the default clock reaches its steady state. It attaches
/// CUPTI's callbacks for a region's first calls, and detaches them later if they are not needed.
void warm_up_regions(const std::function<void()>& run_regions);

/// Captures the work that `enqueue` submits to `stream`, and returns it as an uploaded graph.
std::shared_ptr<CUgraphExec_st> capture_graph(cudaStream_t stream, const work_function& enqueue);

/// Runs all batches. Returns the host time per call, including `timer.collect()` and excluding the
/// synchronizations. A blocking kernel requires `stream` to be the main stream.
double enqueue_calls(const workload_spec& workload, call_timer& timer,
                     cudaStream_t stream = get_main_stream(),
                     double (*read_clock)() = read_wall_clock);

/// Returns the timer's metrics and `host`: the result of `enqueue_calls` plus the time per call of
/// `timer.finish()`.
metric_map run_workload(const workload_spec& workload, call_timer& timer);

/// Runs one batch. Returns the timer's metrics and `period`: the stream time from one call to the
/// next.
metric_map measure_period(const workload_spec& workload, call_timer& timer);

/// Like `measure_period`, but captures the batch into a graph and replays it.
metric_map measure_graph_period(const workload_spec& workload, call_timer& timer);

}  // namespace bench
