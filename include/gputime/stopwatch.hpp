#pragma once

#include <gputime/check.hpp>
#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/context_initialization.hpp>
#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/error/failure_baseline.hpp>
#include <gputime/detail/event_timing/event_pair_timer.hpp>
#include <gputime/detail/event_timing/stopwatch_timer.hpp>
#include <gputime/detail/linked_library.hpp>
#include <gputime/duration.hpp>

#include <cuda_runtime_api.h>

#include <memory>
#include <optional>

namespace gputime {

/// Measures the GPU time of one interval on one stream, and returns it to the program instead of
/// adding it to the report.
///
///     gputime::stopwatch watch{stream};
///     kernel<<<grid, block, 0, stream>>>();
///     watch.stop();
///     std::chrono::duration<double, std::micro> time = watch.elapsed();
///
/// Like any runtime call, and unlike a region, it initializes CUDA if necessary.
class stopwatch {
 public:
  /// Starts the interval.
  ///
  /// @param stream The stream to time; by default, the caller's default stream.
  /// @throws gputime::error if CUDA cannot be initialized or events cannot be created.
  template <bool PerThread = GPUTIME_DETAIL_PER_THREAD>
  GPUTIME_MAY_THROW __attribute__((always_inline)) explicit stopwatch(cudaStream_t stream = nullptr)
      : timer_{start_timer(detail::resolve_default_stream<PerThread>(stream))} {}

  /// Ends the interval without waiting for its work. Later calls have no effect. A CUDA failure is
  /// reported by `elapsed()`.
  void stop() {
    if (is_stopped_) return;
    is_stopped_ = true;
    if (failure_baseline_.has_failed_check() || failure_baseline_.get_new_error() != cudaSuccess) {
      result_ = {std::nullopt, "a CUDA call failed while it ran"};
    }
    timer_->stop();
  }

  /// @return Whether `elapsed()` would not have to wait for the work. False until `stop()`.
  [[nodiscard]] bool ready() const { return is_stopped_ && (result_ || timer_->is_ready()); }

  /// Calls `stop()`, and waits for this stopwatch's work only.
  ///
  /// @return The GPU time of the interval, with event overhead subtracted.
  /// @throws gputime::error if there is no valid time: a CUDA call failed during the interval, the
  ///   stream was being captured, or the context was reset.
  [[nodiscard]] GPUTIME_MAY_THROW duration elapsed() { return get_result().value; }

  /// Stops and waits like `elapsed()`.
  ///
  /// @return Whether `elapsed()` may include time in which the GPU waited for the host, or event
  ///   overhead that could not be calibrated.
  /// @throws gputime::error in the same cases as `elapsed()`.
  [[nodiscard]] GPUTIME_MAY_THROW bool is_upper_bound() { return get_result().is_upper_bound; }

 private:
  GPUTIME_MAY_THROW GPUTIME_LOCAL static std::unique_ptr<detail::stopwatch_timer> start_timer(
      cudaStream_t stream) {
    detail::context& context = detail::get_or_create_context(stream, "gputime::stopwatch");
    detail::runtime_hooks* const hooks = detail::get_runtime_hooks();
    if (auto timer = hooks != nullptr ? hooks->start_stopwatch(context, stream) : nullptr) {
      return timer;
    }
    return std::make_unique<detail::event_pair_timer>(context, stream);
  }

  GPUTIME_MAY_THROW const detail::time_sample& get_result() {
    stop();
    if (!result_) result_ = timer_->wait_for_result();
    // A launch that fails with the already pending error leaves the error state unchanged, so the
    // absence of GPU work is the only evidence of it.
    if (failure_baseline_.get_initial_error() != cudaSuccess && result_->time &&
        result_->time->value == duration::zero()) {
      result_ = {
          std::nullopt,
          "no GPU work ran, and an error that was already pending may have masked a failed launch"};
    }
    if (!result_->time) {
      detail::throw_error(
          error{"gputime::stopwatch has no time, because " + result_->failure_reason});
    }
    return *result_->time;
  }

  std::unique_ptr<detail::stopwatch_timer> timer_;
  detail::failure_baseline failure_baseline_;
  bool is_stopped_ = false;
  std::optional<detail::stopwatch_result> result_;
};

}  // namespace gputime
