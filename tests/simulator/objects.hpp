// The objects that CUDA handles refer to.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_model.hpp"
#include "sim.hpp"

namespace sim::detail {

struct capture_state;
struct module_state;
struct source_file;
struct stream_state;
struct thread_state;

/// The constraints that a set of operations places on an operation that depends on them.
struct schedule_bounds {
  time_point completion_time;      ///< When the last of the operations ends.
  time_point earliest_work_start;  ///< For a kernel or a copy.
  time_point earliest_event_time;  ///< For an event's timestamp.

  void merge(const schedule_bounds& other) {
    completion_time = std::max(completion_time, other.completion_time);
    earliest_work_start = std::max(earliest_work_start, other.earliest_work_start);
    earliest_event_time = std::max(earliest_event_time, other.earliest_event_time);
  }
};

/// The part of a context's state that a reset destroys.
struct context_resources {
  std::uint64_t id = 0;  ///< 0 while the context is inactive.
  time_point creation_time;
  time_point work_completion_time;  ///< When all kernels and copies have ended.
  time_point completion_time;       ///< When all operations, including event records, have ended.
  time_point host_function_completion_time;
  time_point fault_time = time_point::max();
  bool fault_detected = false;
  schedule_bounds blocking_streams;
  stream_state* legacy_stream = nullptr;
  std::uint32_t created_stream_count = 0;
  std::map<const thread_state*, stream_state*> per_thread_streams;
  std::map<const source_file*, module_state*> modules;
};

struct context_state {
  CUcontext handle = nullptr;
  int device = 0;
  bool is_primary = false;
  int reference_count = 0;
  bool retained_by_runtime = false;
  context_resources resources;

  [[nodiscard]] bool is_active() const { return resources.id != 0; }
  [[nodiscard]] const timing_model& get_timing() const {
    return sim::get_device_config(device).timing;
  }
};

/// Indices into a graph's `nodes`.
using node_indices = std::vector<std::size_t>;

inline CUgraphNode make_node_handle(std::size_t index) {
  return reinterpret_cast<CUgraphNode>(index + 1);
}

/// The position of a stream or an event in a capture: the nodes that later work depends on.
struct capture_position {
  std::shared_ptr<capture_state> capture;
  node_indices dependencies;
};

/// `upload` and `download` use a copy engine; the stream's own commands perform an
/// `inline_write`; `work` is a kernel, or a copy or memset that runs as one.
enum class operation_kind : std::uint8_t { work, inline_write, upload, download, event };

struct stream_state {
  CUstream handle = nullptr;
  context_state* owner = nullptr;
  std::uint32_t id = 0;  ///< The stream ID in CUPTI records; unique in the process.
  bool is_blocking = true;
  schedule_bounds tail;
  operation_kind last_work_kind = operation_kind::work;
  time_point last_work_end;
  std::optional<interval> trailing_kernel;  ///< Set while the last operation is a kernel.
  time_point last_submission_time;
  std::vector<time_point> pending_end_times;  ///< Ring buffer with `queue_depth` entries.
  std::size_t submission_count = 0;
  std::uint64_t rng_state = 0;
  capture_position captured_at;
  /// Backs the array that cuStreamGetCaptureInfo last returned.
  std::vector<CUgraphNode> reported_dependencies;

  [[nodiscard]] bool is_legacy() const { return this == owner->resources.legacy_stream; }
};

struct event_state {
  CUevent handle = nullptr;
  context_state* owner = nullptr;
  bool timing_enabled = true;
  bool is_recorded = false;
  /// When it was recorded, or when some thread found it complete. Its readers are no earlier.
  mutable time_point record_time;
  schedule_bounds bounds;
  capture_position captured_at;
};

struct function_state {
  CUfunction handle = nullptr;
  context_state* owner = nullptr;
  module_state* module = nullptr;
  std::string_view name;  ///< Valid until exit, because CUPTI records point to it.
  const kernel_model* model = nullptr;
  bool is_loaded = false;
};

struct module_state {
  CUmodule handle = nullptr;
  context_state* owner = nullptr;
  std::vector<function_state*> functions;
  bool is_loaded = false;  ///< Set when its first kernel is loaded.
};

/// The kernels that nvcc registered for one source file.
struct source_file {
  std::vector<std::string> kernels;
};

struct kernel_symbol {
  const source_file* file;
  std::size_t index;
};

/// Executes an operation on `stream` at time `start`, and returns its duration.
using node_work = std::function<duration(const stream_state& stream, time_point start)>;

struct graph_node {
  node_work work;
  node_indices dependencies;
  /// False for a node added through the graph API, which need not be joined.
  bool is_captured = true;
};

template <class Handle>
struct basic_graph {
  Handle handle = nullptr;
  context_state* owner = nullptr;
  std::vector<graph_node> nodes;
};

using graph_state = basic_graph<CUgraph>;
using graph_exec_state = basic_graph<CUgraphExec>;

struct capture_state {
  const context_state* owner = nullptr;
  CUstream origin = nullptr;
  const thread_state* thread = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  bool has_blocking_stream = false;
  graph_state* graph = nullptr;  ///< Null once the capture has ended.
};

enum class memory_kind : std::uint8_t { device, pinned, registered, pageable };

struct allocation {
  const context_state* owner;
  memory_kind kind;
  std::size_t size;
  std::shared_ptr<void> storage;  ///< Null if the program owns the memory.
};

}  // namespace sim::detail
