#include "core/wait_detector.hpp"

#include <algorithm>

#include "core/recorder_pool.hpp"
#include "support/thread_state.hpp"

namespace gputime::core {
namespace {

/// The other threads that have an invocation open and have launched a kernel.
struct waiter_candidates {
  /// With a null `stream`, their last kernel may be on any stream.
  waiter_candidates(const recorder_pool& recorders, const thread_recorder& worker,
                    CUstream stream) {
    for (thread_recorder& other : recorders) {
      const thread_activity& activity = other.activity;
      CUstream last_stream = activity.last_kernel_stream;
      if (&other == &worker || !activity.has_open_invocation() || last_stream == nullptr ||
          (stream != nullptr && stream != last_stream)) {
        continue;
      }
      const std::uint64_t progress_before_test = activity.get_progress();
      const bool is_sleeping = support::is_thread_sleeping(activity.thread_id);
      if (is_sleeping) ++sleeping_count;
      if (best != nullptr && !is_sleeping) continue;
      best = &other;
      progress = progress_before_test;
    }
  }

  thread_recorder* best = nullptr;  ///< A sleeping one, if there is any.
  std::uint64_t progress = 0;       ///< That of `best`.
  int sleeping_count = 0;
};

}  // namespace

/// PyTorch's autograd threads run nothing but the backward passes that other threads wait for.
bool wait_detector::is_autograd_thread() {
  if (!is_autograd_thread_)
    is_autograd_thread_ = support::get_thread_name().starts_with("pt_autograd");
  return *is_autograd_thread_;
}

/// An autograd thread may start before its caller sleeps, so it repeats a negative observation.
bool wait_detector::is_observation_current() {
  const auto& [thread, progress, is_waiting] = last_observation_;
  return thread != nullptr && thread->activity.get_progress() == progress &&
         (is_waiting || !is_autograd_thread());
}

/// An independent thread finds another asleep now and then, and a worker does nearly always.
/// Returns whether this thread behaves as a worker.
bool wait_detector::update_confidence(bool is_sleeping) noexcept {
  constexpr int max_confidence = 8;
  constexpr int miss_penalty = 4;
  const bool was_confident = confidence_ >= 0;
  confidence_ =
      std::clamp(confidence_ + (is_sleeping ? 1 : -miss_penalty), -max_confidence, max_confidence);
  return was_confident;
}

thread_recorder* wait_detector::observe_threads(const recorder_pool& recorders,
                                                const thread_recorder& worker, CUstream stream) {
  waiter_candidates candidates{recorders, worker, stream};
  if (candidates.best == nullptr && is_autograd_thread()) candidates = {recorders, worker, nullptr};
  if (candidates.best == nullptr) return nullptr;
  const bool is_worker = update_confidence(candidates.sleeping_count > 0) || is_autograd_thread();
  last_observation_ = {candidates.best, candidates.progress,
                       is_worker && candidates.sleeping_count == 1};
  return last_observation_.is_waiting ? candidates.best : nullptr;
}

thread_recorder* wait_detector::on_launch(const recorder_pool& recorders,
                                          const thread_recorder& worker, CUstream stream,
                                          bool is_kernel) {
  if (has_own_region_) return nullptr;
  if (is_observation_current())
    return last_observation_.is_waiting ? last_observation_.thread : nullptr;
  // A data loader typically only copies, and the handle of a per-thread stream is not unique.
  const bool is_evidence = is_kernel && stream != nullptr && stream != CU_STREAM_PER_THREAD;
  return is_evidence || is_autograd_thread() ? observe_threads(recorders, worker, stream) : nullptr;
}

thread_recorder* wait_detector::on_outermost_region(const recorder_pool& recorders,
                                                    const thread_recorder& worker) {
  const bool has_been_worker = last_observation_.is_waiting || is_autograd_thread();
  thread_recorder* const waiting_thread =
      has_been_worker ? on_launch(recorders, worker, worker.activity.last_kernel_stream, true)
                      : nullptr;
  if (waiting_thread == nullptr && !is_autograd_thread()) has_own_region_ = true;
  return waiting_thread;
}

}  // namespace gputime::core
