#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/region.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

#include "core/frame.hpp"
#include "core/frame_stack.hpp"
#include "core/gpu_measurement_controller.hpp"
#include "core/measurement_sink.hpp"
#include "core/region_tree.hpp"
#include "core/region_tree_merger.hpp"
#include "core/shared_state.hpp"
#include "core/thread_activity.hpp"
#include "core/thread_backend_set.hpp"
#include "core/trace_builder.hpp"
#include "support/off_cpu_monitor.hpp"
#include "support/thread_clock.hpp"

namespace gputime::core {

/// Records the regions of one thread at a time. When that thread exits, the next new one attaches
/// here, so memory grows only with the number of threads that are alive at once.
class alignas(64) thread_recorder {
 public:
  using frame = detail::frame;

  thread_recorder(shared_state& shared, nvtx_domain nvtx);

  /// The calling thread's. A plain pointer, so that it stays usable in thread-local destructors.
  static inline thread_local thread_recorder* current = nullptr;

  /// Measures the host cost of one host region, or with `is_skipped` of one skipped invocation.
  static duration measure_host_cost(bool is_skipped);

  // For the attached thread. `stream` and `source` are null for a host region.
  frame& open_region(std::string_view name, cudaStream_t stream,
                     const detail::translation_unit_info* source, bool is_async = false);
  void close_region(frame& open);
  frame& open_next_region(frame& open, std::string_view name);
  /// Ends the running invocations on the stack, calls `function`, and begins them again in the same
  /// frames.
  void restart_invocations(const std::function<void()>& function);
  void tag_region(frame& open, std::int64_t number);
  void on_check_failed(int code, const char* error_name);
  void on_error_cleared(int code, const char* error_name);
  void on_stream_destroy(cudaStream_t stream);
  void detach_thread() noexcept;

  // For any thread.
  [[nodiscard]] bool is_inherited() const noexcept {
    return shared_.is_inherited.load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool is_attached() const noexcept { return is_attached_; }
  /// Attaches the calling thread if no other needs this recorder. Calls must not overlap.
  bool try_attach_thread() noexcept;
  void close_from_other_thread(frame& open);

  // For any thread, and defined in recorder_results.cpp. With `frees_paths`, the paths that are
  // left without results are freed: at once if possible, or else when the thread next opens a
  // region.

  /// Submits the GPU time of each open invocation that is stopped, for a last report.
  void submit_stopped_invocations();
  /// Copies the results so far into a profile.
  void copy_results(region_tree_merger& regions, trace_builder& timeline);
  /// Moves them instead.
  void take_results(region_tree_merger& regions, trace_builder& timeline, bool frees_paths);
  /// Discards the results of closed invocations.
  void reset(bool frees_paths = false);

  // `sink.lock` guards these three against other threads.
  measurement_sink sink;
  region_tree tree;
  thread_backend_set backends;

  thread_activity activity;

  // For the attached thread.
  support::thread_clock clock;
  frame_stack stack;
  gpu_measurement_controller gpu_controller;
  std::vector<frame*> other_thread_frames;  ///< Kept for its capacity.

 private:
  frame& open_frame(region_node& node, cudaStream_t stream,
                    const detail::translation_unit_info* source, bool is_async);
  bool try_skip_invocation(const frame& opened);
  void begin_invocation(frame& opened, detail::host_time entry_time);
  void end_invocation(frame& open);
  void charge_to_budget(const frame& closed, detail::host_time end_time);

  [[nodiscard]] thread_results get_thread_results();
  [[nodiscard]] bool can_free_paths() const noexcept;
  [[gnu::cold, gnu::noinline]] void free_unused_paths();

  template <class Visitor>
  void visit_gpu_frames(const Visitor& visitor);

  shared_state& shared_;
  support::off_cpu_monitor off_cpu_;
  bool has_just_ended_measurement_ = false;
  std::atomic<bool> has_unused_paths_{false};
  std::atomic<bool> is_attached_{false};
  std::minstd_rand random_engine_;
};

}  // namespace gputime::core
