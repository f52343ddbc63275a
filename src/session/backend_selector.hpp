#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/event_timing/stopwatch_timer.hpp>
#include <gputime/settings.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "backends/cuda_event/event_backend.hpp"
#include "backends/cupti_activity/cupti_backend.hpp"
#include "backends/graph_timestamp/graph_backend.hpp"
#include "core/shared_state.hpp"
#include "core/thread_recorder.hpp"
#include "support/periodic_task.hpp"

namespace gputime::session {

/// Owns the backends, and selects those that new regions use.
class backend_selector {
 public:
  /// Its callers serialize their changes with `mutex`, which it takes only if CUPTI fails later.
  backend_selector(core::shared_state& shared, std::mutex& mutex);

  [[nodiscard]] auto get_backends() noexcept {
    return std::to_array<core::timing_backend*>({&events_, &cupti_, &graphs_});
  }

  /// Whether `finalize_selection` has been called.
  [[nodiscard]] bool is_final() const noexcept { return is_final_.load(std::memory_order_acquire); }

  // Calls of these two must not overlap.

  /// Applies the `regions`, `clock`, `graphs` and `budget` of `requested`.
  /// @throws gputime::error If that would change a final selection; nothing changes then.
  void apply_settings(const settings& requested);

  /// Starts the selected backend, when a GPU is first to be timed. If that fails, it prints why and
  /// selects CUDA events.
  void finalize_selection();

  /// Lets CUPTI's callbacks observe libraries, under the default clock. It may wait for kernels.
  void attach_callbacks() noexcept { events_.observer.attach_callbacks(); }

  /// Starts a stopwatch that shares the events of `recorder`, which is the calling thread's.
  std::unique_ptr<detail::stopwatch_timer> start_stopwatch(core::thread_recorder& recorder,
                                                           detail::context& context,
                                                           CUstream stream);

  /// See `session::attach_to_program`.
  void attach_to_program(bool prints_launches);

  /// Loads what the selected backends need in `context`, which is current.
  void prepare_context(detail::context& context);

  /// In a forked child, where the CUPTI of `parent` has no threads. Call it before
  /// `apply_settings`. Returns whether this process must use CUDA events for that reason.
  bool inherit_after_fork(backend_selector& parent);

  /// Why CUPTI was requested and is not used; empty otherwise.
  [[nodiscard]] std::string get_cupti_failure() const;

 private:
  void select_stream_backend(core::timing_backend& backend) noexcept;
  void apply_budget();
  void publish_observer() noexcept;
  void fall_back_to_events(const char* reason);
  void set_cupti_failure(std::string reason);

  core::shared_state& shared_;
  std::mutex& mutex_;
  backends::cuda_event::event_backend events_;
  backends::cupti_activity::cupti_backend cupti_;
  backends::graph_timestamp::graph_backend graphs_;
  support::periodic_task graph_flush_task_;

  gpu_clock requested_clock_ = gpu_clock::automatic;
  bool are_regions_timed_ = false;
  std::optional<double> requested_budget_;
  std::optional<double> effective_budget_;
  std::atomic<bool> is_final_{false};

  mutable std::mutex failure_mutex_;
  std::string cupti_failure_;
};

}  // namespace gputime::session
