#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/region.hpp>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/context_binding.hpp"
#include "core/invocation_metadata.hpp"
#include "core/region_node.hpp"
#include "core/thread_activity.hpp"
#include "core/thread_backend.hpp"

namespace gputime::core {

class thread_recorder;

enum class frame_kind : std::uint8_t {
  unmeasured,  ///< Only an NVTX range: GPUTIME=nvtx, or skipped by the budget.
  host,
  gpu,
};

/// What only a GPU invocation needs, so that the other kinds have less to initialize.
struct gpu_frame_state {
  thread_backend* backend = nullptr;
  measurement_handle handle = nullptr;
  detail::host_time entry_time;  ///< When the program entered gputime to open the region.
  context_binding binding;
  std::optional<untimed_cause> untimed_reason;
  std::atomic<bool> is_stopped{false};
  // The thread's lock guards these three.
  bool is_submittable = false;  ///< It is stopped, and its measurement has ended.
  bool is_submitted = false;    ///< Before it closed, for a last report.
  bool is_restricted = false;   ///< See `thread_backend::restrict_to_named_streams`.

  bool overlaps_parent = false;
  cuda_startup cuda_initialization = cuda_startup::nothing;  ///< What CUDA initialized inside it.

  cudaError_t initial_error = cudaSuccess;  ///< The runtime's last error when it opened.
  bool has_failed = false;
  bool is_near_fault = false;
};

/// Which operations belong to an invocation, a host region's too, while they are observed.
struct attribution_state {
  void restart(cudaStream_t stream, thread_activity& thread) {
    activity = &thread;
    ++thread.opened_count;
    named_streams.assign(1, stream);
    accepts_operations.store(true, std::memory_order_relaxed);
    record = nullptr;
    handle = nullptr;
    launch_error.store(0, std::memory_order_relaxed);
    loading_time = {};
  }

  /// The operations of its thread will not time the invocation. Hold the thread's lock.
  void discard() {
    if (!is_enabled) return;
    accepts_operations = false;
    if (handle != nullptr) backend->discard_measurement(std::exchange(handle, nullptr));
  }

  bool is_enabled = false;                      ///< Otherwise only `accepts_operations` is valid.
  std::atomic<bool> accepts_operations{false};  ///< Another thread clears it, to close the frame.
  std::vector<cudaStream_t> named_streams;
  thread_activity* activity = nullptr;
  // Set by its first operation.
  region_record* record = nullptr;
  thread_backend* backend = nullptr;
  measurement_handle handle = nullptr;

  std::atomic<int> launch_error{0};
  duration loading_time{};
};

/// The translation unit of a region that is one of the program's own NVTX ranges.
inline constexpr detail::translation_unit_info nvtx_range_source{
    [] { return cudaSuccess; }, [](cudaError_t) { return ""; }, false, 0};

}  // namespace gputime::core

namespace gputime::detail {

/// One open invocation. Frames are reused, and each kind initializes only the members that it
/// reads.
struct frame {
  explicit frame(core::thread_recorder& recorder) : owner{recorder} {}

  [[nodiscard]] bool is_gpu() const noexcept { return kind == core::frame_kind::gpu; }

  /// Whether its GPU time comes from the operations that are attributed to it.
  [[nodiscard]] bool is_timed_by_operations() const noexcept {
    return is_gpu() && gpu.backend->traits.observes_operations;
  }

  /// Whether it is one of the program's own NVTX ranges, which names no stream.
  [[nodiscard]] bool is_nvtx_range() const noexcept { return source == &core::nvtx_range_source; }

  /// Whether its thread may submit unrelated work while it is open.
  [[nodiscard]] bool overlaps_other_work() const noexcept {
    return is_async || node->is_overlapping() ||
           node->ends_out_of_order.load(std::memory_order_relaxed);
  }

  core::thread_recorder& owner;
  core::region_node* node = nullptr;                ///< Null while the frame is free.
  core::region_node* parent_of_children = nullptr;  ///< Usually `node`.
  frame* enclosing_frame = nullptr;
  std::uint32_t stack_depth = 0;  ///< From 1; 0 if it is detached. See `frame_stack`.
  bool is_async = false;          ///< It is an `async_timer`.
  /// It is measured and not yet finalized, so another thread that holds the lock may read `node`,
  /// `kind`, `record` and the start time.
  std::atomic<bool> is_published{false};
  std::atomic<std::uint64_t> nested_count{0};   ///< Another thread may read it, to close the frame.
  std::atomic<std::uint64_t> nvtx_range_id{0};  ///< Of a detached frame.

  bool is_closed_by_other_thread = false;  ///< The owning thread sets it, when it finds out.
  frame* next_closed_frame = nullptr;

  core::frame_kind kind = core::frame_kind::unmeasured;
  cudaStream_t stream = nullptr;     ///< Null for a host region.
  bool is_stream_destroyed = false;  ///< Inside the region, so `next()` must not use it.
  const translation_unit_info* source = nullptr;  ///< Null for a host region.

  core::invocation_metadata metadata;
  duration initial_off_cpu_time{};
  core::region_record* record = nullptr;
  core::attribution_state attribution;
  core::gpu_frame_state gpu;
  std::string error_name;  ///< Valid if `gpu.has_failed`.
};

}  // namespace gputime::detail
