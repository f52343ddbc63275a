#pragma once

#include <gputime/settings.hpp>

#include <atomic>

#include "core/limits.hpp"
#include "core/overhead_sampler.hpp"
#include "core/path_quota.hpp"
#include "core/trace_log.hpp"

namespace gputime::core {

class recorder_pool;
class region_node;
class thread_recorder;
class timing_backend;

/// What the session shares with every thread's recorder, which reads it without a lock.
struct shared_state {
  /// Whether CUDA may be called: not after the collection at exit, nor in a forked child.
  [[nodiscard]] bool is_cuda_usable() const noexcept {
    return !is_cuda_shut_down.load(std::memory_order_relaxed);
  }

  recorder_pool* recorders = nullptr;  ///< Null for a recorder that stands alone.
  std::atomic<mode> region_mode{mode::on};
  /// Times GPU regions. The session sets it before the first one opens.
  std::atomic<timing_backend*> stream_backend{nullptr};
  /// Times regions that are captured into a graph; null leaves them untimed.
  std::atomic<timing_backend*> capture_backend{nullptr};
  /// A copy of `stream_backend`'s trait, so that a host region touches no backend.
  std::atomic<bool> observes_operations{false};

  std::atomic<bool> is_cuda_shut_down{false};
  std::atomic<bool> is_inherited{false};  ///< This is a forked child's copy of its parent's state.
  std::atomic<bool> has_single_device{false};
  /// Set while `snapshot_and_reset` collects; see `pending_invocation::is_deferred`.
  std::atomic<bool> defers_invocations{false};
  /// Called whenever a region finds a CUDA context, so it must be cheap after the first time.
  void (*on_context_found)() = [] {};
  /// Called inside the driver whenever a backend sees it create a context. It makes no CUDA call.
  void (*on_context_created)() = [] {};
  /// See worker_attribution.hpp. Null for a recorder that stands alone.
  region_node& (*find_outermost_parent)(const shared_state&, thread_recorder&) = nullptr;

  overhead_sampler sampler;
  limit_tracker limits;
  path_quota paths;
  trace_quota tracing;
};

}  // namespace gputime::core
