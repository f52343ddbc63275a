#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>

namespace gputime::core {

class recorder_pool;
class thread_recorder;

/// Finds the thread on whose behalf the calling thread, a *worker*, submits operations. The section
/// "Worker threads" of docs/cupti.md gives the evidence that it requires.
class wait_detector {
 public:
  /// `worker`, the calling thread's recorder, has launched an operation on `stream`.
  /// @return The recorder of the waiting thread, or null.
  thread_recorder* on_launch(const recorder_pool& recorders, const thread_recorder& worker,
                             CUstream stream, bool is_kernel);

  /// `worker` is opening a region outside all others. Returns likewise.
  thread_recorder* on_outermost_region(const recorder_pool& recorders,
                                       const thread_recorder& worker);

 private:
  struct observation {
    thread_recorder* thread = nullptr;
    std::uint64_t progress = 0;
    bool is_waiting = false;
  };

  [[nodiscard]] bool is_autograd_thread();
  [[nodiscard]] bool is_observation_current();
  thread_recorder* observe_threads(const recorder_pool& recorders, const thread_recorder& worker,
                                   CUstream stream);
  bool update_confidence(bool is_sleeping) noexcept;

  observation last_observation_;
  int confidence_ = 0;
  bool has_own_region_ = false;
  std::optional<bool> is_autograd_thread_;
};

}  // namespace gputime::core
