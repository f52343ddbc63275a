#pragma once

#include <gputime/detail/operation_observer.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

#include "intercept/cupti_callback/cupti_library.hpp"

namespace gputime::intercept::cupti_callback {

/// Reports the driver calls of every library in the process to an `operation_observer`, through
/// CUPTI's callback API alone. Driver calls nested in a reported one, and those that the observer
/// makes while it is being notified, are not reported. All members are thread-safe.
///
/// Unsubscribing or a fatal error can suppress the exit callback of a call whose entry was
/// reported. Such a call is *interrupted*. Its exit is reported at the thread's next entry, or by
/// `complete_interrupted_call`.
class call_observer_subscription {
 public:
  /// Makes no CUPTI call. `cupti` and `observer` must outlive every call that was reported.
  call_observer_subscription(const cupti_library& cupti, detail::operation_observer& observer)
      : cupti_{cupti}, observer_{observer} {}
  ~call_observer_subscription() { unsubscribe(); }

  /// Subscribes and reports entries. Does nothing if it is subscribed already.
  /// @throws gputime::error If another tool holds CUPTI, or after a fatal error or a fork.
  void subscribe();

  /// Releases CUPTI for other tools. Does nothing unless it is subscribed.
  void unsubscribe() noexcept;

  /// Stops reporting entries. It only sets a flag: on an H100 with CUPTI 13.0, a thread that had
  /// disabled a callback during its entry received no callback again, even once it was enabled.
  void pause() noexcept { is_paused_ = true; }

  /// Reports entries again. Does nothing unless it is subscribed.
  void resume() noexcept;

  /// Returns whether CUPTI has reported a fatal error, after which it delivers no callback.
  [[nodiscard]] bool has_failed() const noexcept { return has_failed_; }

  /// For a forked child, in which CUPTI has no threads: stops all reports and all CUPTI calls.
  void disable_after_fork() noexcept { is_forked_ = true; }

  /// Reports the exit of the calling thread's interrupted call, if it has one, as a success. Call
  /// it only outside any driver call. It does nothing while this class is notifying the observer.
  static void complete_interrupted_call() noexcept;

  /// Returns whether the calling thread is in the `on_call_exit` of an interrupted call. That call
  /// returned at an unknown time with an unknown status, and unreported calls may have followed it.
  [[nodiscard]] static bool is_completing_interrupted_call() noexcept;

 private:
  static void handle_callback(void* subscription, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void* data) noexcept;
  void handle_enter(CUpti_CallbackId id, const CUpti_CallbackData& call) noexcept;
  [[nodiscard]] CUptiResult enable_fatal_error_callback() const noexcept;
  void enable_all_callbacks();
  [[nodiscard]] bool can_call_cupti() const noexcept { return !has_failed_ && !is_forked_; }

  const cupti_library& cupti_;
  detail::operation_observer& observer_;
  std::atomic<bool> is_paused_{true};  ///< Also true while it is not subscribed.
  std::atomic<bool> has_failed_{false};
  std::atomic<bool> is_forked_{false};
  /// Incremented by `subscribe`. An exit can be lost only across an increment.
  std::atomic<std::uint32_t> epoch_{0};

  std::mutex mutex_;  // Guards what follows, and serializes cuptiEnableCallback as CUPTI requires.
  CUpti_SubscriberHandle subscriber_ = nullptr;
};

}  // namespace gputime::intercept::cupti_callback
