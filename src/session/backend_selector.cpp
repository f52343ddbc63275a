#include "session/backend_selector.hpp"

#include <gputime/error.hpp>

#include <chrono>
#include <cstdio>
#include <utility>

#include "backends/cuda_event/linked_stopwatch.hpp"
#include "support/exception_logging.hpp"

namespace gputime::session {

backend_selector::backend_selector(core::shared_state& shared, std::mutex& mutex)
    : shared_{shared},
      mutex_{mutex},
      events_{shared},
      cupti_{shared},
      graphs_{shared.limits},
      graph_flush_task_{[this] {
        support::invoke_and_log_exceptions([this] { graphs_.flush_host_results(); });
      }} {
  select_stream_backend(events_);
}

void backend_selector::select_stream_backend(core::timing_backend& backend) noexcept {
  shared_.stream_backend = &backend;
  shared_.observes_operations = backend.traits.observes_operations;
}

void backend_selector::apply_settings(const settings& requested) {
  if (requested.clock != requested_clock_) {
    if (is_final()) {
      throw error{"gputime: settings.clock must be set before prewarming and the first GPU region"};
    }
    requested_clock_ = requested.clock;
    if (requested.clock == gpu_clock::cupti) {
      select_stream_backend(cupti_);
    } else {
      select_stream_backend(events_);
    }
  }
  shared_.capture_backend = requested.graphs ? &graphs_ : nullptr;
  requested_budget_ = requested.budget;
  are_regions_timed_ = requested.regions == mode::on;
  apply_budget();
  publish_observer();
}

void backend_selector::publish_observer() noexcept {
  const bool is_observing = are_regions_timed_ && shared_.stream_backend == &events_;
  events_.observer.callbacks.configure(is_observing && requested_clock_ == gpu_clock::automatic,
                                       requested_budget_.has_value());
  detail::get_process_state().observer = is_observing ? &events_.observer : nullptr;
}

std::unique_ptr<detail::stopwatch_timer> backend_selector::start_stopwatch(
    core::thread_recorder& recorder, detail::context& context, CUstream stream) {
  using backends::cuda_event::event_thread_backend;
  return std::make_unique<backends::cuda_event::linked_stopwatch>(
      static_cast<event_thread_backend&>(recorder.backends.get(events_)), context, stream);
}

/// CUPTI's cost is in each launch, so skipping invocations would save nothing.
void backend_selector::apply_budget() {
  const std::optional<double> budget =
      shared_.stream_backend == &cupti_ ? std::nullopt : requested_budget_;
  if (std::exchange(effective_budget_, budget) == budget) return;
  shared_.sampler.set_budget(budget,
                             budget ? core::thread_recorder::measure_host_cost(true) : duration{});
}

void backend_selector::finalize_selection() {
  if (is_final()) return;
  if (shared_.stream_backend == &cupti_) {
    try {
      if (shared_.is_cuda_usable()) {
        cupti_.start([this](const char* reason) {
          const std::lock_guard lock{mutex_};
          fall_back_to_events(reason);
        });
      }
      if (requested_budget_) {
        static_cast<void>(
            std::fputs("gputime: the budget has no effect with the CUPTI backend, which traces "
                       "every launch.\n",
                       stderr));
      }
    } catch (const error& failure) {
      fall_back_to_events(failure.what());
    }
  }
  is_final_ = true;
}

void backend_selector::fall_back_to_events(const char* reason) {
  static_cast<void>(std::fprintf(
      stderr, "gputime: CUPTI cannot be used, so CUDA events are used instead: %s.\n", reason));
  set_cupti_failure(reason);
  select_stream_backend(events_);
  apply_budget();
  publish_observer();
}

void backend_selector::attach_to_program(bool prints_launches) {
  if (cupti_.is_started()) cupti_.enable_runtime_callbacks(prints_launches);
}

void backend_selector::prepare_context(detail::context& context) {
  backends::cuda_event::call_observer::on_calibration_end();
  if (shared_.capture_backend == nullptr) return;
  try {
    graphs_.prepare_context(context);
    graph_flush_task_.set_period(std::chrono::milliseconds{1});
  } catch (const error& failure) {
    static_cast<void>(std::fprintf(stderr, "gputime: graphs on device %d cannot be timed: %s\n",
                                   context.get_device(), failure.what()));
  }
}

bool backend_selector::inherit_after_fork(backend_selector& parent) {
  parent.events_.observer.callbacks.disable_after_fork();
  backends::cuda_event::event_thread_backend::current = nullptr;
  if (!parent.cupti_.is_started()) return false;
  parent.cupti_.disable_after_fork();
  set_cupti_failure("this process was forked after it had started");
  requested_clock_ = gpu_clock::events;
  is_final_ = true;
  return true;
}

void backend_selector::set_cupti_failure(std::string reason) {
  const std::lock_guard lock{failure_mutex_};
  cupti_failure_ = std::move(reason);
}

std::string backend_selector::get_cupti_failure() const {
  const std::lock_guard lock{failure_mutex_};
  return cupti_failure_;
}

}  // namespace gputime::session
