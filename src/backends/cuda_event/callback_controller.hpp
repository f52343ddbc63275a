#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/operation_observer.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "intercept/cupti_callback/call_observer_subscription.hpp"
#include "intercept/cupti_callback/cupti_library.hpp"

namespace gputime::backends::cuda_event {

/// Decides when CUPTI's callbacks observe the calls that the linker wrappers miss. They are enabled
/// while regions need them or while they cost little. Pausing and resuming them takes microseconds.
/// *Attaching* and *detaching* CUPTI wait for running kernels, so they need an idle device, and
/// only detaching restores the speed of graph launches. All members are thread-safe.
class callback_controller {
 public:
  /// The shares of one thread's recent wall time that it spent in calls.
  struct call_load {
    double launches = 0;
    double graph_launches = 0;
  };

  /// `observer` receives the calls.
  explicit callback_controller(detail::operation_observer& observer) : observer_{observer} {}

  /// With `is_budgeted`, the callbacks are enabled only during the invocations that need them.
  void configure(bool is_allowed, bool is_budgeted) noexcept;

  /// Zero unless the callbacks are enabled. Two equal values mean that they were enabled
  /// throughout.
  [[nodiscard]] std::uint32_t get_epoch() const noexcept {
    const std::uint32_t epoch = epoch_.load(std::memory_order_acquire);
    return epoch != 0 && !subscription_->has_failed() ? epoch : 0;
  }

  /// An invocation that needs the callbacks begins. Returns whether it must release them.
  bool request_callbacks(detail::host_time now) noexcept;
  void release_callbacks() noexcept;
  /// A region has had an operation that only the callbacks observed.
  void renew_demand(detail::host_time now) noexcept;
  /// A region's time would have been better with the callbacks.
  void request_attachment() noexcept;

  /// Disables the callbacks if they slow `load` and no region has needed them lately.
  /// `can_detect_idle_device` is whether keeping them would reveal a moment to detach.
  /// `can_unsubscribe` is whether no thread is in a driver call, whose exit CUPTI would miss.
  void review_cost(const call_load& load, detail::host_time now, bool can_detect_idle_device,
                   bool can_unsubscribe) noexcept;

  /// Whether `apply_pending_change` has something to do.
  [[nodiscard]] bool has_pending_change() const noexcept {
    return pending_change_.load(std::memory_order_relaxed) != change::none;
  }
  /// Attaches or detaches CUPTI. No kernel may be running, unless the caller may wait for it.
  void apply_pending_change() noexcept;

  /// For a thread that is about to call CUDA on gputime's behalf, which a detachment must not
  /// overlap.
  [[nodiscard]] std::unique_lock<std::mutex> block_attachment_changes() {
    return std::unique_lock{attachment_mutex_};
  }

  [[nodiscard]] bool is_attached() const noexcept {
    return is_attached_.load(std::memory_order_relaxed);
  }
  /// Whether it has ever been attached, and has not failed.
  [[nodiscard]] bool has_observed() const noexcept;

  /// For a forked child's copy, in which CUPTI has no threads.
  void disable_after_fork() noexcept;

 private:
  enum class change : std::uint8_t { none, attach, detach };

  void attach_cupti();
  void mark_unavailable() noexcept;
  void detach_cupti() noexcept;
  void resume_callbacks() noexcept;
  void pause_callbacks() noexcept;
  void end_subscription() noexcept;

  detail::operation_observer& observer_;
  std::atomic<std::uint32_t> epoch_{0};
  std::atomic<bool> is_allowed_{false};
  std::atomic<bool> is_budgeted_{false};
  std::atomic<bool> is_attached_{false};
  std::atomic<change> pending_change_{change::none};
  std::atomic<detail::host_time> last_demand_time_{};

  std::mutex attachment_mutex_;
  mutable std::mutex mutex_;  // Guards what follows, and changes to `epoch_`.
  std::optional<intercept::cupti_callback::cupti_library> cupti_;
  std::optional<intercept::cupti_callback::call_observer_subscription> subscription_;
  std::uint32_t last_epoch_ = 0;
  int holder_count_ = 0;
  bool is_unavailable_ = false;
  /// It doubles with each detachment, so that a program cannot alternate often.
  duration demand_timeout_ = std::chrono::milliseconds{20};
};

}  // namespace gputime::backends::cuda_event
