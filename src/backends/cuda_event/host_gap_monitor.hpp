#pragma once

#include <gputime/detail/host_clock.hpp>

#include <chrono>
#include <cstdint>

namespace gputime::backends::cuda_event {

/// Counts one thread's *host gaps*: intervals between observed calls and region boundaries that
/// are long enough to submit an operation. Unless CUPTI's callbacks were enabled throughout a gap,
/// a library may have done that unobserved. Other threads read it only while a measurement is open.
class host_gap_monitor {
 public:
  /// The program has entered a CUDA call or gputime. `callback_epoch` is `callback_controller`'s.
  void end_host_gap(detail::host_time now, std::uint32_t callback_epoch) noexcept {
    if (now - resume_time_ <= min_submission_time_) return;
    ++gap_count_;
    gap_time_ += now - resume_time_;
    if (callback_epoch == 0 || callback_epoch != callback_epoch_) ++unobserved_count_;
    begin_host_gap(now, callback_epoch);
  }

  /// Control returns to the program.
  void begin_host_gap(detail::host_time now, std::uint32_t callback_epoch) noexcept {
    resume_time_ = now;
    callback_epoch_ = callback_epoch;
  }

  /// The thread may have submitted operations that were not observed.
  void add_unobserved_gap() noexcept { ++unobserved_count_; }

  /// Submitting even the quickest operation takes about as long as recording an event.
  void update_record_time(duration record_time) noexcept {
    if (record_time < min_submission_time_) min_submission_time_ = record_time;
  }

  [[nodiscard]] duration get_gap_time() const noexcept { return gap_time_; }
  // Both wrap on overflow.
  [[nodiscard]] std::uint32_t get_gap_count() const noexcept { return gap_count_; }
  [[nodiscard]] std::uint32_t get_unobserved_count() const noexcept { return unobserved_count_; }

 private:
  detail::host_time resume_time_ = detail::get_host_time();
  duration min_submission_time_ = std::chrono::microseconds{2};
  duration gap_time_{};
  std::uint32_t callback_epoch_ = 0;
  std::uint32_t gap_count_ = 0;
  std::uint32_t unobserved_count_ = 0;
};

}  // namespace gputime::backends::cuda_event
