#pragma once

#include <pthread.h>

#include <mutex>
#include <optional>
#include <unordered_set>

#include "core/nvtx_domain.hpp"
#include "core/shared_state.hpp"
#include "core/thread_recorder.hpp"
#include "support/append_only_list.hpp"

namespace gputime::core {

/// All of a process's thread recorders. Any thread may iterate over them.
class recorder_pool {
 public:
  /// Registers itself in `shared`. It must outlive every thread that it attaches.
  explicit recorder_pool(shared_state& shared);

  /// Returns the recorder of a thread that has exited, or a new one, attached to the calling
  /// thread.
  thread_recorder& acquire_recorder();

  /// Sets `thread_recorder::current` to such a recorder, until the calling thread exits.
  void attach_calling_thread();

  /// For a forked child, whose thread must not use its parent's recorder.
  void abandon_calling_thread() const noexcept;

  /// Call it after closing a timer of `recorder` from another thread: a timer that outlives its
  /// thread keeps the recorder from being reused.
  void offer_for_reuse(thread_recorder& recorder);

  [[nodiscard]] auto begin() const noexcept { return recorders_.begin(); }
  [[nodiscard]] auto end() const noexcept { return recorders_.end(); }

 private:
  shared_state& shared_;
  pthread_key_t thread_exit_key_{};
  support::append_only_list<thread_recorder> recorders_;
  std::mutex mutex_;  // Guards what follows, and serializes attaching.
  std::unordered_set<thread_recorder*> reuse_candidates_;
  std::optional<nvtx_domain> nvtx_;
};

}  // namespace gputime::core
