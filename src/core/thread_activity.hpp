#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>

namespace gputime::core {

/// What other threads read of a thread, without its lock, to tell whether it is waiting for them.
/// It is updated only while operations are observed.
struct thread_activity {
  [[nodiscard]] bool has_open_invocation() const noexcept { return opened_count != closed_count; }
  /// It is constant while the thread waits.
  [[nodiscard]] std::uint64_t get_progress() const noexcept {
    return opened_count + closed_count + launch_count;
  }

  std::atomic<std::uint64_t> thread_id{0};
  std::atomic<std::uint64_t> opened_count{0};
  std::atomic<std::uint64_t> closed_count{0};
  std::atomic<std::uint64_t> launch_count{0};
  std::atomic<CUstream> last_kernel_stream{nullptr};
};

}  // namespace gputime::core
