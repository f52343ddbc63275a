#pragma once

#include <atomic>
#include <cstdint>

#include "core/limits.hpp"

namespace gputime::core {

/// Limits the paths that all threads add between two resets to `max_paths`. Thread-safe.
class path_quota {
 public:
  [[nodiscard]] bool is_exhausted() const noexcept {
    const std::uint64_t initial_count = count_at_reset_;
    return added_count_ - initial_count >= max_paths;
  }

  /// Returns the new path's sequence number, from 1.
  std::uint64_t add_path() noexcept { return ++added_count_; }
  [[nodiscard]] std::uint64_t get_added_count() const noexcept { return added_count_; }

  /// A few paths are worth keeping across a reset, for what is known about their invocations.
  [[nodiscard]] bool should_free_paths() const noexcept {
    const std::uint64_t initial_count = count_at_free_;
    return added_count_ - initial_count > max_retained_paths;
  }

  /// Makes the whole quota available. Returns whether the threads must free their unused paths.
  bool restart() noexcept {
    const bool frees_paths = should_free_paths();
    count_at_reset_ = get_added_count();
    if (frees_paths) count_at_free_ = get_added_count();
    return frees_paths;
  }

 private:
  std::atomic<std::uint64_t> added_count_{0};
  std::atomic<std::uint64_t> count_at_reset_{0};
  std::atomic<std::uint64_t> count_at_free_{0};
};

}  // namespace gputime::core
