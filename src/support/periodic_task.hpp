#pragma once

#include <gputime/duration.hpp>

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "support/background_thread.hpp"

namespace gputime::support {

/// Calls a function periodically, on a background thread that exists only while a period is set.
/// Once one has been set, the object must never be destroyed.
class periodic_task {
 public:
  explicit periodic_task(std::function<void()> function) : function_{std::move(function)} {}

  void set_period(std::optional<duration> period) {
    const std::lock_guard lock{mutex_};
    if (std::exchange(period_, period) != period) period_changed_.notify_all();
    if (!period || is_running_) return;
    start_background_thread([this] { run(); });
    is_running_ = true;
  }

 private:
  void run() {
    std::unique_lock lock{mutex_};
    duration since_call{};
    duration since_exit_poll{};
    while (const std::optional<duration> period = period_) {
      const duration timeout = std::min<duration>(*period - since_call, program_exit_poll_period);
      if (period_changed_.wait_for(lock, timeout, [&] { return period_ != period; })) {
        since_call = {};
        continue;
      }
      since_exit_poll += timeout;
      since_call += timeout;
      if (since_exit_poll >= program_exit_poll_period) {
        since_exit_poll = {};
        if (have_program_threads_exited()) break;
      }
      if (since_call < *period) continue;
      since_call = {};
      lock.unlock();
      function_();
      lock.lock();
    }
    is_running_ = false;
  }

  std::function<void()> function_;
  std::mutex mutex_;
  std::condition_variable period_changed_;
  std::optional<duration> period_;
  bool is_running_ = false;
};

}  // namespace gputime::support
