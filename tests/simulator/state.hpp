// The simulator's process-wide and per-thread state.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "clock.hpp"
#include "handle_table.hpp"
#include "objects.hpp"
#include "sim.hpp"

namespace sim::detail {

enum class driver_phase : std::uint8_t { uninitialized, running, shut_down, forked };

struct api_function_state {
  std::uint64_t call_count = 0;
  int pending_failure_count = 0;
  int failure_status = 0;
};

struct process_state {
  std::mutex mutex;  ///< Held during every API call. No call blocks in real time while holding it.
  driver_phase phase = driver_phase::uninitialized;
  time_point driver_ready_time;
  time_point last_context_ready_time;
  std::uint64_t last_context_id = 0;
  std::uint32_t last_stream_id = 0;
  std::array<context_state*, max_devices> primary_contexts{};

  handle_table<context_state> contexts{"was given a context that never existed"};
  handle_table<stream_state> streams{
      "was given a stream that was destroyed, explicitly or with its context"};
  handle_table<event_state> events{
      "was given an event that was destroyed, explicitly or with its context"};
  handle_table<module_state> modules{
      "was given a module that was unloaded, explicitly or with its context"};
  handle_table<function_state> functions{"was given a function whose module was unloaded"};
  handle_table<graph_state> graphs{"was given a graph that was destroyed"};
  handle_table<graph_exec_state> graph_execs{
      "was given a graph that was destroyed, explicitly or by a reset"};
  std::vector<std::shared_ptr<capture_state>> captures;  ///< The captures that have not ended.
  std::map<const void*, allocation> allocations;

  std::set<std::string> kernel_names;
  std::list<source_file> source_files;
  std::unordered_map<const void*, kernel_symbol> kernel_symbols;

  std::map<std::string, api_function_state> api_functions;
  int pending_negation_count = 0;
};

/// Trivially destructible, so that exit handlers and other destructors can still call CUDA.
struct thread_state {
  const char* function_name = "";
  const char* launching_kernel_name = nullptr;  ///< The kernel that the runtime is about to launch.
  std::array<context_state*, 64> context_stack{};  ///< Element 0 is null, which means no context.
  std::size_t context_depth = 0;
  int device = 0;  ///< The device that the runtime uses while no context is current.
  CUresult last_error = CUDA_SUCCESS;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::uint64_t wait_count = 0;
  interval last_operation;

  [[nodiscard]] context_state* get_current_context() const {
    return context_stack.at(context_depth);
  }
};

process_state& get_process_state();
thread_state& get_thread_state();

/// Advances the calling thread's clock to `time`, unless it is already later.
inline void advance_clock_to(time_point time) {
  get_thread_clock_ns() = std::max(get_thread_clock_ns(), time.time_since_epoch().count());
}

}  // namespace sim::detail
