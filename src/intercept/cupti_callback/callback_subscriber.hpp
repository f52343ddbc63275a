#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/profile.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "intercept/cupti_callback/callback_listener.hpp"
#include "intercept/cupti_callback/conditional_graph_tracker.hpp"
#include "intercept/cupti_callback/cupti_library.hpp"

namespace gputime::intercept::cupti_callback {

/// Subscribes to CUPTI's callback API. It reports the launches of every library in the process to a
/// listener, and times CUDA's initialization.
class callback_subscriber {
 public:
  callback_subscriber(const cupti_library& cupti, callback_listener& listener)
      : cupti_{cupti}, listener_{listener} {}

  /// @throws gputime::error If another tool has subscribed.
  void subscribe();
  void unsubscribe() noexcept { cupti_.unsubscribe(subscriber_); }

  /// For a program that checks no launches through gputime: also reports those that fail in the
  /// runtime, at a small cost to each launch. Call it while the driver initializes. With
  /// `prints_launches`, each launch is printed on stderr.
  void enable_runtime_callbacks(bool prints_launches);

  /// For a forked child, in which CUPTI has no threads, or once tracing has failed.
  void disable_callbacks() noexcept { is_disabled_ = true; }

  [[nodiscard]] bool has_seen_conditional_graph() const noexcept {
    return conditional_graphs_.has_seen_any();
  }
  [[nodiscard]] start_up_cost get_start_up_cost() const;

 private:
  enum class function_kind : std::uint8_t {
    ignored,
    kernel_launch,
    graph_launch,
    memory_operation,
    graph_lifetime,
    code_loading,
    context_creation,
  };

  static bool is_launch(function_kind kind) {
    return kind == function_kind::kernel_launch || kind == function_kind::graph_launch ||
           kind == function_kind::memory_operation;
  }
  static function_kind classify_function(std::string_view name);
  void handle_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void handle_resource_callback(CUpti_CallbackId id);
  void handle_enter(function_kind kind, const CUpti_CallbackData& call);
  void handle_exit(CUpti_CallbackId id, const CUpti_CallbackData& call);
  void report_launch(CUpti_CallbackId id, const CUpti_CallbackData& call, detail::host_time now);
  void report_launch_error(const CUpti_CallbackData& call);
  [[nodiscard]] int get_device(const CUpti_CallbackData& call) const;

  const cupti_library& cupti_;
  callback_listener& listener_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::vector<function_kind> function_kinds_;  // By the driver function's callback id.
  conditional_graph_tracker conditional_graphs_;
  std::atomic<bool> prints_launches_{false};
  std::atomic<bool> is_disabled_{false};

  mutable std::mutex start_up_mutex_;  // Guards what follows.
  std::optional<detail::host_time> driver_start_time_;
  start_up_cost start_up_;
};

}  // namespace gputime::intercept::cupti_callback
