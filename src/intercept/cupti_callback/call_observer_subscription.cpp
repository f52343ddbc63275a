#include "intercept/cupti_callback/call_observer_subscription.hpp"

#include <gputime/error.hpp>

#include <utility>

#include "intercept/cupti_callback/driver_call_decoder.hpp"

namespace gputime::intercept::cupti_callback {
namespace {

/// The driver call whose entry a thread has reported, and whose exit it has not.
struct reported_call_state {
  detail::operation_observer* observer = nullptr;  ///< Null if there is no such call.
  CUpti_CallbackId id = 0;
  std::uint32_t correlation_id = 0;
  std::uint32_t epoch = 0;
  bool is_notifying = false;  ///< The thread is inside the observer.
  bool is_interrupted = false;
};
thread_local reported_call_state reported_call;

void report_call_exit(bool has_succeeded) {
  reported_call.is_notifying = true;
  std::exchange(reported_call.observer, nullptr)->on_call_exit(has_succeeded);
  reported_call.is_notifying = false;
}

}  // namespace

void call_observer_subscription::subscribe() {
  if (is_forked_) throw error{"it cannot be used in a forked child"};
  if (has_failed_) throw error{"it has reported a fatal error"};
  const std::lock_guard lock{mutex_};
  if (subscriber_ != nullptr) return;
  CUpti_SubscriberHandle subscriber = nullptr;
  cupti_.require_success(cupti_.subscribe(&subscriber, handle_callback, this));
  subscriber_ = subscriber;
  try {
    enable_all_callbacks();
  } catch (...) {
    is_paused_ = true;
    cupti_.unsubscribe(std::exchange(subscriber_, nullptr));
    throw;
  }
  ++epoch_;
  is_paused_ = false;
}

CUptiResult call_observer_subscription::enable_fatal_error_callback() const noexcept {
  return cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_STATE,
                                CUPTI_CBID_STATE_FATAL_ERROR);
}

void call_observer_subscription::enable_all_callbacks() {
  cupti_.require_success(enable_fatal_error_callback());
  for (const CUpti_CallbackId id : get_observed_callback_ids()) {
    const CUptiResult status =
        cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id);
    // An earlier CUPTI of the same major version knows fewer functions than the headers.
    if (status != CUPTI_ERROR_INVALID_PARAMETER) cupti_.require_success(status);
  }
}

void call_observer_subscription::unsubscribe() noexcept {
  if (!can_call_cupti()) return;  // A fatal error has already removed the subscriber.
  const std::lock_guard lock{mutex_};
  is_paused_ = true;
  if (subscriber_ != nullptr) cupti_.unsubscribe(std::exchange(subscriber_, nullptr));
}

void call_observer_subscription::resume() noexcept {
  if (!is_paused_ || !can_call_cupti()) return;
  const std::lock_guard lock{mutex_};
  if (subscriber_ == nullptr) return;
  // This fails if the subscriber is gone, as after another tool's cuptiFinalize.
  if (enable_fatal_error_callback() != CUPTI_SUCCESS) has_failed_ = true;
  is_paused_ = has_failed_.load();
}

void call_observer_subscription::complete_interrupted_call() noexcept {
  if (reported_call.observer == nullptr || reported_call.is_notifying) return;
  reported_call.is_interrupted = true;
  report_call_exit(true);
  reported_call.is_interrupted = false;
}

bool call_observer_subscription::is_completing_interrupted_call() noexcept {
  return reported_call.is_interrupted;
}

void call_observer_subscription::handle_callback(void* subscription, CUpti_CallbackDomain domain,
                                                 CUpti_CallbackId id, const void* data) noexcept {
  auto& self = *static_cast<call_observer_subscription*>(subscription);
  if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
    self.has_failed_ = true;
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || self.is_forked_ || reported_call.is_notifying) return;

  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_ENTER) return self.handle_enter(id, call);
  // `correlationData` cannot identify the call: nothing initializes it if the entry was missed.
  if (reported_call.observer != nullptr && reported_call.id == id &&
      reported_call.correlation_id == call.correlationId) {
    report_call_exit(*static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS);
  }
}

void call_observer_subscription::handle_enter(CUpti_CallbackId id,
                                              const CUpti_CallbackData& call) noexcept {
  const std::uint32_t epoch = epoch_;
  if (epoch != reported_call.epoch) complete_interrupted_call();
  if (is_paused_) return;
  if (reported_call.observer != nullptr) return;  // This call is nested in the reported one.

  reported_call = {.observer = &observer_,
                   .id = id,
                   .correlation_id = call.correlationId,
                   .epoch = epoch,
                   .is_notifying = true};
  observer_.on_call_enter(decode_driver_call(id, call.functionParams),
                          detail::call_source::cupti_callback);
  reported_call.is_notifying = false;
}

}  // namespace gputime::intercept::cupti_callback
