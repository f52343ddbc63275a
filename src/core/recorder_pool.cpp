#include "core/recorder_pool.hpp"

#include <utility>

#include "support/exception_logging.hpp"

namespace gputime::core {
namespace {

/// exit() destroys thread-local objects before static ones.
struct thread_exit_detector {
  ~thread_exit_detector() { frame_stack::is_thread_exiting = true; }
};

}  // namespace

recorder_pool::recorder_pool(shared_state& shared) : shared_{shared} {
  shared.recorders = this;
  pthread_key_create(&thread_exit_key_, [](void* pool) {
    thread_recorder& recorder = *std::exchange(thread_recorder::current, nullptr);
    recorder.detach_thread();
    support::invoke_and_log_exceptions(
        [&] { static_cast<recorder_pool*>(pool)->offer_for_reuse(recorder); });
  });
}

thread_recorder& recorder_pool::acquire_recorder() {
  const std::lock_guard lock{mutex_};
  while (!reuse_candidates_.empty()) {
    thread_recorder& candidate = *reuse_candidates_.extract(reuse_candidates_.begin()).value();
    if (candidate.try_attach_thread()) return candidate;
  }
  if (!nvtx_) nvtx_ = nvtx_domain::create();
  thread_recorder& added = recorders_.emplace(shared_, *nvtx_);
  added.try_attach_thread();
  return added;
}

void recorder_pool::attach_calling_thread() {
  [[maybe_unused]] static thread_local const thread_exit_detector exit_detector;
  thread_recorder::current = &acquire_recorder();
  pthread_setspecific(thread_exit_key_, this);
}

void recorder_pool::abandon_calling_thread() const noexcept {
  thread_recorder::current = nullptr;
  pthread_setspecific(thread_exit_key_, nullptr);
}

void recorder_pool::offer_for_reuse(thread_recorder& recorder) {
  if (recorder.is_attached()) return;
  const std::lock_guard lock{mutex_};
  reuse_candidates_.insert(&recorder);
}

}  // namespace gputime::core
