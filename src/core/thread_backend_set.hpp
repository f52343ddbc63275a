#pragma once

#include <mutex>
#include <vector>

#include "core/measurement_sink.hpp"
#include "core/thread_backend.hpp"
#include "core/timing_backend.hpp"
#include "support/thread_clock.hpp"

namespace gputime::core {

/// The backends that one thread has used. Another thread holds the sink's lock to iterate.
class thread_backend_set {
 public:
  thread_backend_set(measurement_sink& sink, support::thread_clock& clock)
      : sink_{sink}, clock_{clock} {}

  /// Creates the thread's part of `backend` on first use. Call it without the sink's lock.
  thread_backend& get(timing_backend& backend) {
    thread_backend* const existing = find(backend.traits.kind);
    return existing != nullptr ? *existing : create(backend);
  }

  [[nodiscard]] thread_backend* find(backend_kind kind) const noexcept {
    for (thread_backend* candidate : backends_) {
      if (candidate->traits.kind == kind) return candidate;
    }
    return nullptr;
  }

  [[nodiscard]] auto begin() const noexcept { return backends_.begin(); }
  [[nodiscard]] auto end() const noexcept { return backends_.end(); }

 private:
  [[gnu::cold, gnu::noinline]] thread_backend& create(timing_backend& backend) {
    thread_backend& created = backend.create_thread_backend(sink_, clock_);
    const std::lock_guard guard{sink_.lock};
    return *backends_.emplace_back(&created);
  }

  measurement_sink& sink_;
  support::thread_clock& clock_;
  std::vector<thread_backend*> backends_;
};

}  // namespace gputime::core
