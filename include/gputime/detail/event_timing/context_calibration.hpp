#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/event_query.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/event_timing/calibrator.hpp>

#include <chrono>
#include <cmath>
#include <mutex>
#include <thread>

namespace gputime::detail {

/// Calibrates `target` unless it is already calibrated. Waits for kernels that fill the device.
/// Throws `gputime::error` with the reason if calibration fails.
GPUTIME_MAY_THROW inline void calibrate_context(context& target) {
  // Calibration would measure the sanitizer's overhead, and launches at exit can hang or crash it.
  if (is_compute_sanitizer_loaded())
    return raise_failure(error{"compute-sanitizer slows every launch"});
  const std::lock_guard lock{target.setup_mutex};
  if (target.get_calibration() != nullptr) return;
  const context_scope scope{target.get_handle()};
  const relaxed_capture_scope relaxed_capture;
  for (int remaining_retries = 2;; --remaining_retries) {
    calibration costs;
    const auto failure = catch_failure([&] { costs = calibrator{target}.measure_costs(); });
    if (!failure) return target.set_calibration(costs);
    if (remaining_retries == 0) return raise_failure(error{*failure});
  }
}

/// Calibrates `target` for a program that did not prewarm. CUDA has no safe query for whether a
/// device is idle, so a worker thread calibrates, and is detached if running work delays it beyond
/// the timeout.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline void calibrate_if_idle(context& target) {
  constexpr std::chrono::milliseconds timeout{250};
  constexpr int immediate_attempt_count = 3;  // Each later one waits twice as long as the last.
  if (target.get_calibration() != nullptr || !target.is_alive()) return;

  auto& attempts = target.background_calibration;
  std::unique_lock lock{attempts.mutex};
  const int delayed_count = attempts.started_count - immediate_attempt_count;
  if (attempts.finished_count < attempts.started_count ||
      (delayed_count >= 0 &&
       get_host_time() - attempts.last_start_time < std::exp2(delayed_count) * duration{timeout})) {
    return;
  }
  attempts.last_start_time = get_host_time();
  prevent_unload();
  std::thread worker{[&target, &attempts] {
    catch_failure([&] { calibrate_context(target); });  // On failure, times stay upper bounds.
    const std::lock_guard worker_lock{attempts.mutex};
    ++attempts.finished_count;
    attempts.attempt_finished.notify_all();
  }};
  const int attempt_number = ++attempts.started_count;
  if (attempts.attempt_finished.wait_for(
          lock, timeout, [&] { return attempts.finished_count >= attempt_number; })) {
    worker.join();
  } else {
    worker.detach();
  }
}

/// Waits for a detached `calibrate_if_idle` worker, because no thread may use a context while it is
/// reset. The reset would wait for the same GPU work as the worker does.
inline void wait_for_background_calibration(context& target) {
  auto& attempts = target.background_calibration;
  std::unique_lock lock{attempts.mutex};
  attempts.attempt_finished.wait(lock,
                                 [&] { return attempts.finished_count == attempts.started_count; });
}

}  // namespace gputime::detail
