#pragma once

#include <cstdint>
#include <mutex>

#include "backends/cupti_activity/activity_processor.hpp"
#include "backends/cupti_activity/buffer_pool.hpp"
#include "backends/cupti_activity/launch_listener.hpp"
#include "backends/cupti_activity/launch_sequence.hpp"
#include "core/shared_state.hpp"
#include "core/timing_backend.hpp"
#include "intercept/cupti_callback/callback_subscriber.hpp"
#include "intercept/cupti_callback/cupti_library.hpp"
#include "support/periodic_task.hpp"

namespace gputime::backends::cupti_activity {

/// CUPTI with activity tracing enabled: it supplies the buffers, and flushes them. A process has at
/// most one, which is never destroyed.
class activity_tracer {
 public:
  /// Does not initialize the driver. `threads` are the thread backends of `backend`.
  /// A flush calls `on_failure`, once, if tracing stops later.
  /// @throws gputime::error Saying why CUPTI cannot be used.
  static activity_tracer& start(core::timing_backend& backend, const thread_backend_list& threads,
                                core::shared_state& shared, failure_handler on_failure);

  void disable_after_fork() noexcept;

  /// Processes the buffers whose operations have all finished.
  void flush_completed() { flush_activities(0, {}); }

  /// Processes all buffers. An operation that is still running never gets its time.
  void force_flush(const flush_reason& reason) {
    flush_activities(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, reason);
  }

  /// Forces a last flush. CUPTI is not called afterwards, since it is about to shut down.
  void finish();

  const intercept::cupti_callback::cupti_library cupti;
  tracing_failure failure;
  buffer_pool buffers;
  launch_sequence sequence;
  activity_processor processor;
  launch_listener listener;
  intercept::cupti_callback::callback_subscriber subscriber;

 private:
  activity_tracer(core::timing_backend& backend, const thread_backend_list& threads,
                  core::shared_state& shared, failure_handler on_failure);

  void enable_activities() const;
  void flush_activities(std::uint32_t flags, const flush_reason& reason);
  void flush_periodically();

  support::periodic_task flush_task_;
  std::mutex flush_mutex_;  // Held while CUPTI's thread processes buffers, which must not need it.
  bool is_finished_ = false;
  failure_handler on_failure_;
  const bool is_xla_loaded_;
};

}  // namespace gputime::backends::cupti_activity
