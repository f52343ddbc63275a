// Records what each call of a region did on the GPU, independently of gputime. The programs are
// single-threaded.
#pragma once

#include <real_programs/reference/probe.hpp>

#include <gputime/region.hpp>

#include <cstddef>

/// `GPUTIME_REGION`, and a record of the call. `name` must be valid until `print_references`.
#define PROGRAM_REGION(name, stream)                                   \
  const ::real_programs::call_scope GPUTIME_DETAIL_TIMER_NAME{(name)}; \
  GPUTIME_REGION((name), (stream))

namespace real_programs {

/// Allocates the probes' memory and, if `traces_operations` is set, starts CUPTI activity tracing.
void start_recorder(bool traces_operations);

/// Synchronizes the device, and prints lines of `path<TAB>key<TAB>value` for each region:
///
/// | `calls`           | The number of calls                                                   |
/// | `probed`          | The median span of a call's probed kernels, if every call has some    |
/// | `traced`          | With tracing: the median span of a call's operations                  |
/// | `operations`      | With tracing: the number of operations in all calls                   |
/// | `pageable_copies` | With tracing: how many of those copy pageable memory                  |
/// | `probe_offset`    | With tracing, if every call begins and ends with a probed kernel: the |
/// |                   | median of its traced span minus its probed span                       |
///
/// Times are in nanoseconds. Like gputime's, a median omits the first of several calls.
void print_references();

class call_scope {
 public:
  explicit call_scope(const char* name);
  ~call_scope();
  call_scope(const call_scope&) = delete;
  call_scope& operator=(const call_scope&) = delete;
};

/// Returns the probe of a kernel that is about to be launched, or captured for `probed_graph`.
probe acquire_probe();

/// Provides one interval to each replay of a graph, which all its kernels extend.
class probed_graph {
 public:
  /// Until `end_capture`, `acquire_probe` returns probes of this graph.
  explicit probed_graph(std::size_t max_replay_count);
  static void end_capture();

  /// Attributes the next replay to the open regions.
  void record_replay();

 private:
  std::size_t next_index_;
  std::size_t end_index_;
};

}  // namespace real_programs
