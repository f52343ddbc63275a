#include "backends/cupti_activity/activity_tracer.hpp"

#include <gputime/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "core/limits.hpp"
#include "intercept/cupti_callback/loaded_libraries.hpp"
#include "support/exception_logging.hpp"

namespace gputime::backends::cupti_activity {
namespace {

// CUPTI's buffer callbacks take no user data. Null in a forked child.
std::atomic<activity_tracer*> active_tracer{nullptr};

// CUPTI_ACTIVITY_KIND_KERNEL would serialize kernels.
constexpr std::array activity_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                    CUPTI_ACTIVITY_KIND_MEMSET};

std::uint64_t get_host_timestamp_ns() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}

/// XLA's CUDA plugin is loaded before it initializes the driver.
bool is_xla_loaded() {
  return std::ranges::any_of(intercept::cupti_callback::get_loaded_library_paths(),
                             [](const std::string& path) { return path.contains("xla_cuda"); });
}

void on_buffer_requested(std::uint8_t** buffer, std::size_t* size, std::size_t* max_record_count) {
  *buffer = nullptr;
  if (activity_tracer* tracer = active_tracer) {
    support::invoke_and_log_exceptions([&] { *buffer = tracer->buffers.acquire_buffer(); });
  }
  *size = *buffer != nullptr ? buffer_pool::buffer_bytes : 0;
  *max_record_count = 0;  // As many as fit.
}

void on_buffer_completed(CUcontext /*context*/, std::uint32_t /*stream_id*/, std::uint8_t* buffer,
                         std::size_t /*size*/, std::size_t valid_bytes) {
  activity_tracer* const tracer = active_tracer;
  if (tracer == nullptr || buffer == nullptr) return;
  support::invoke_and_log_exceptions(
      [&] { tracer->processor.process_buffer(buffer, valid_bytes); });
}

}  // namespace

activity_tracer::activity_tracer(core::timing_backend& backend, const thread_backend_list& threads,
                                 core::shared_state& shared, failure_handler on_failure)
    : cupti{intercept::cupti_callback::cupti_library::load()},
      processor{cupti, buffers, threads, sequence, shared},
      listener{backend, shared, buffers, sequence, processor, failure},
      subscriber{cupti, listener},
      flush_task_{[this] { support::invoke_and_log_exceptions([this] { flush_periodically(); }); }},
      on_failure_{std::move(on_failure)},
      is_xla_loaded_{is_xla_loaded()} {}

activity_tracer& activity_tracer::start(core::timing_backend& backend,
                                        const thread_backend_list& threads,
                                        core::shared_state& shared, failure_handler on_failure) {
  std::unique_ptr<activity_tracer> owner{
      new activity_tracer{backend, threads, shared, std::move(on_failure)}};
  owner->subscriber.subscribe();
  activity_tracer& tracer = *owner.release();  // Other threads' callbacks may now be using it.
  active_tracer = &tracer;
  try {
    tracer.enable_activities();
  } catch (const error&) {
    for (const CUpti_ActivityKind kind : activity_kinds) tracer.cupti.disable_activity(kind);
    tracer.subscriber.unsubscribe();
    throw;
  }
  // CUPTI delivers a partly filled buffer only on a flush, and a kernel fault would erase it.
  tracer.flush_task_.set_period(std::chrono::milliseconds{50});
  return tracer;
}

void activity_tracer::enable_activities() const {
  std::uint8_t is_zeroed = 1;
  std::size_t size = sizeof is_zeroed;
  cupti.require_success(cupti.register_timestamp_callback(get_host_timestamp_ns));
  cupti.require_success(cupti.set_activity_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER,
                                                     &size, &is_zeroed));
  cupti.require_success(cupti.register_buffer_callbacks(on_buffer_requested, on_buffer_completed));
  for (const CUpti_ActivityKind kind : activity_kinds) {
    cupti.require_success(cupti.enable_activity(kind));
  }
}

void activity_tracer::disable_after_fork() noexcept {
  active_tracer = nullptr;
  subscriber.disable_callbacks();
}

void activity_tracer::flush_activities(std::uint32_t flags, const flush_reason& reason) {
  const std::lock_guard lock{flush_mutex_};
  if (is_finished_) return;
  if (failure.get_reason() == nullptr) {
    const std::uint64_t acquired_count = buffers.get_acquired_count();
    processor.begin_flush(reason);
    // The records of conditional nodes acquire no buffer until they are flushed.
    if (buffers.get_completed_count() < acquired_count || subscriber.has_seen_conditional_graph()) {
      cupti.flush_activities(flags);
    }
    processor.end_flush();
    // CUPTI returns a buffer to the client that registered its callbacks last.
    if (flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED && !processor.has_processed(acquired_count)) {
      failure.set_reason(tracing_failure::other_client);
    }
  }
  if (const char* failure_reason = failure.get_reason()) {
    subscriber.disable_callbacks();
    processor.abandon_pending_records();
    if (on_failure_) std::exchange(on_failure_, nullptr)(failure_reason);
  }
}

/// CUPTI completes a buffer only when all its records are complete, so one long-running kernel
/// blocks all later launches. Force a flush once the backlog exceeds `max_traced_backlog`.
void activity_tracer::flush_periodically() {
  // With CUPTI 13.0, a JAX program's first graph launch faulted unless no flush had preceded it.
  // CUPTI still delivers full buffers.
  const bool is_optional =
      failure.get_reason() == nullptr && processor.get_backlog() < core::max_traced_backlog / 2;
  if (is_optional && is_xla_loaded_) return;
  flush_completed();
  if (processor.get_backlog() > core::max_traced_backlog) force_flush({untimed_cause::backlog});
}

void activity_tracer::finish() {
  flush_task_.set_period(std::nullopt);
  force_flush({untimed_cause::unfinished});
  const std::lock_guard lock{flush_mutex_};
  is_finished_ = true;
}

}  // namespace gputime::backends::cupti_activity
