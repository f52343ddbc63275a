#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace gputime::backends::cuda_event {

/// Finds moments at which no kernel is running, which CUDA cannot be asked directly. It knows that
/// only for a process with one context and one thread that submits work. Each thread has one.
class idle_detector {
 public:
  idle_detector() = default;
  ~idle_detector();
  idle_detector(const idle_detector&) = delete;
  idle_detector& operator=(const idle_detector&) = delete;

  /// Any thread calls it once for each stream that is about to be destroyed.
  static void count_stream_destruction() noexcept;

  /// Whether no other live thread has submitted work, no calibration is running, and the process
  /// has at most one context.
  [[nodiscard]] bool is_sole_submitter() const noexcept;

  /// The device is idle. From now on, every submission is reported while `callback_epoch` lasts.
  void on_device_idle(std::uint32_t callback_epoch) noexcept;
  void on_submission(CUstream stream) noexcept;
  void on_stream_destroy(CUstream stream) noexcept;
  /// All work that this thread has submitted has finished, so other threads need not track it.
  void on_own_work_finished() noexcept;

  /// Whether it knows every stream that may have work.
  [[nodiscard]] bool is_tracking(std::uint32_t callback_epoch) const noexcept;
  /// Queries those streams. It must be tracking.
  [[nodiscard]] bool are_streams_idle() noexcept;

 private:
  std::array<CUstream, 16> streams_{};
  std::size_t stream_count_ = 0;
  std::uint32_t callback_epoch_ = 0;  // Zero while it is not tracking.
  std::uint64_t known_submitter_count_ = 0;
  std::uint64_t known_destruction_count_ = 0;
  bool has_submitted_ = false;
};

}  // namespace gputime::backends::cuda_event
