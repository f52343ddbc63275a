#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace gputime::support {

/// A lock for data that one thread uses often and others rarely. Uncontended, it costs one atomic
/// exchange, half of what a mutex costs.
class spin_lock {
 public:
  bool try_lock() noexcept { return !locked_.exchange(true, std::memory_order_acquire); }
  void lock() noexcept {
    while (!try_lock()) std::this_thread::yield();
  }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

  /// Releases the lock if its holder has not within one second. For exit() called from a signal
  /// handler, which may have interrupted the holder.
  void force_unlock_after_timeout() noexcept {
    for (int waited_ms = 0; !try_lock() && waited_ms < 1'000; ++waited_ms) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    unlock();
  }

 private:
  std::atomic<bool> locked_{false};
};

}  // namespace gputime::support
