// gputime's timers and their baselines behind one interface, so that one loop measures them all.
#pragma once

#include <harness/gpu.hpp>
#include <harness/metrics.hpp>

#include <cstdint>
#include <functional>
#include <memory>

namespace bench {

/// Enqueues work on the timer's stream.
using work_function = std::function<void()>;

/// The base class times nothing, which gives the cost of the loop without timers.
class call_timer {
 public:
  virtual ~call_timer() = default;

  virtual void time_call(const work_function& call) { call(); }

  /// Reads the measurements made so far. The stream must have been synchronized.
  virtual void collect() {}

  /// Returns `median`, `mean` and, for gputime's timers, the fraction of calls `bounded`, then
  /// resets the timer. `repeat_count` is the number of times that a graph replayed each call, or 1.
  virtual metric_map finish(std::uint64_t /*repeat_count*/) { return {}; }
};

using timer_ptr = std::unique_ptr<call_timer>;

timer_ptr make_null_timer();

/// For each call, creates, records, synchronizes and destroys two CUDA events.
timer_ptr make_synchronous_timer();

/// Records two pooled CUDA events per call, and reads them later.
timer_ptr make_event_pair_timer(cudaStream_t stream = get_main_stream());

/// Like `make_event_pair_timer`, but records external event nodes in a graph.
timer_ptr make_event_node_timer();

/// Launches an empty kernel before and after each call, which is a lower bound on the cost of
/// timestamp kernels. It measures nothing.
timer_ptr make_empty_kernel_timer();

/// Records one pooled CUDA event between consecutive calls. It measures nothing.
timer_ptr make_shared_event_timer();

timer_ptr make_region_timer(const char* name = "region", cudaStream_t stream = get_main_stream());

/// Uses one `scoped_timer`, and calls `next()` for each later call.
timer_ptr make_phase_timer();

timer_ptr make_stopwatch_timer();

/// Wraps `inner` to do 200 ns of host work before each call, so that consecutive regions cannot
/// share a CUDA event.
timer_ptr separate_with_host_work(timer_ptr inner);

/// Wraps `inner` to launch an untimed kernel before each call, so that regions in a graph are not
/// adjacent.
timer_ptr separate_with_kernel(timer_ptr inner);

}  // namespace bench
