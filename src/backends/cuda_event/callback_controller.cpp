#include "backends/cuda_event/callback_controller.hpp"

#include <gputime/error.hpp>

#include <exception>

#include "intercept/cupti_callback/other_profilers.hpp"
#include "support/exception_logging.hpp"

namespace gputime::backends::cuda_event {

namespace cupti_callback = intercept::cupti_callback;

void callback_controller::configure(bool is_allowed, bool is_budgeted) noexcept {
  is_allowed_ = is_allowed;
  is_budgeted_ = is_budgeted;
  if (is_allowed) return;
  const std::lock_guard lock{mutex_};
  pause_callbacks();
  pending_change_ = change::none;
}

/// The wrappers alone give true bounds, and the report says so.
void callback_controller::mark_unavailable() noexcept {
  is_unavailable_ = true;
  is_attached_ = is_allowed_ = false;
}

void callback_controller::resume_callbacks() noexcept {
  if (epoch_ != 0 || !is_attached_ || !is_allowed_) return;
  try {
    subscription_->subscribe();
  } catch (const std::exception&) {  // Another tool has subscribed meanwhile, or CUPTI has failed.
    return mark_unavailable();
  }
  subscription_->resume();
  if (++last_epoch_ == 0) ++last_epoch_;
  epoch_ = last_epoch_;
}

void callback_controller::pause_callbacks() noexcept {
  if (epoch_.exchange(0) != 0) subscription_->pause();
}

void callback_controller::end_subscription() noexcept {
  pause_callbacks();
  subscription_->unsubscribe();
}

void callback_controller::renew_demand(detail::host_time now) noexcept {
  constexpr std::chrono::milliseconds resolution{1};  // Threads share the variable.
  if (now - last_demand_time_.load(std::memory_order_relaxed) < resolution) return;
  last_demand_time_.store(now, std::memory_order_relaxed);
  change expected = change::detach;
  pending_change_.compare_exchange_strong(expected, change::none);
}

bool callback_controller::request_callbacks(detail::host_time now) noexcept {
  if (!is_attached()) return false;
  renew_demand(now);
  const bool is_budgeted = is_budgeted_.load(std::memory_order_relaxed);
  if (!is_budgeted && epoch_.load(std::memory_order_relaxed) != 0) return false;
  const std::lock_guard lock{mutex_};
  resume_callbacks();
  if (is_budgeted) ++holder_count_;
  return is_budgeted;
}

void callback_controller::release_callbacks() noexcept {
  const std::lock_guard lock{mutex_};
  if (--holder_count_ == 0) pause_callbacks();
}

void callback_controller::request_attachment() noexcept {
  if (is_attached() || has_pending_change() || !is_allowed_.load(std::memory_order_relaxed)) return;
  pending_change_ = change::attach;
}

void callback_controller::review_cost(const call_load& load, detail::host_time now,
                                      bool can_detect_idle_device, bool can_unsubscribe) noexcept {
  // Callbacks add up to a fifth to a launch. Most of a graph launch is CUPTI's while it is
  // attached.
  constexpr double max_launch_share = 0.05;
  constexpr double max_graph_launch_share = 0.02;
  const bool should_detach = load.graph_launches > max_graph_launch_share;
  if (!should_detach && load.launches <= max_launch_share) return;
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock || !is_attached_ || now - last_demand_time_.load() < demand_timeout_) return;
  if (should_detach) pending_change_ = change::detach;
  if (holder_count_ > 0 || (should_detach && can_detect_idle_device)) return;
  pause_callbacks();
  if (can_unsubscribe) end_subscription();
}

void callback_controller::attach_cupti() {
  if (cupti_callback::may_other_profiler_need_cupti()) throw error{"another profiler may need it"};
  if (!cupti_) {
    cupti_ = cupti_callback::cupti_library::load();
    subscription_.emplace(*cupti_, observer_);
  }
  subscription_->subscribe();
  is_attached_ = true;
  last_demand_time_ = detail::get_host_time();
  resume_callbacks();
}

void callback_controller::detach_cupti() noexcept {
  end_subscription();
  is_attached_ = false;
  // Finalizing would end the tracing of a tool that has started since.
  support::invoke_and_log_exceptions([this] {
    if (!subscription_->has_failed() && !cupti_callback::may_other_profiler_need_cupti())
      cupti_->finalize();
  });
  demand_timeout_ *= 2;
}

void callback_controller::apply_pending_change() noexcept {
  const std::unique_lock attachment_lock{attachment_mutex_, std::try_to_lock};
  if (!attachment_lock) return;
  const std::lock_guard lock{mutex_};
  const change requested = pending_change_.exchange(change::none);
  if (requested == change::detach && is_attached_) detach_cupti();
  if (requested != change::attach || is_attached_ || is_unavailable_) return;
  try {
    attach_cupti();
  } catch (const std::exception&) {
    mark_unavailable();
  }
}

bool callback_controller::has_observed() const noexcept {
  const std::lock_guard lock{mutex_};
  return last_epoch_ != 0 && !subscription_->has_failed();
}

void callback_controller::disable_after_fork() noexcept {
  epoch_ = 0;
  is_attached_ = is_allowed_ = false;
  if (subscription_) subscription_->disable_after_fork();
}

}  // namespace gputime::backends::cuda_event
