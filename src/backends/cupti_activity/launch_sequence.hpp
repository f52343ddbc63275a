#pragma once

#include <atomic>
#include <cstdint>

namespace gputime::backends::cupti_activity {

/// Orders the launches of all threads. A launch's number is its correlation id, extended to 64 bits
/// so that it does not wrap around. Thread-safe.
class alignas(64) launch_sequence {
 public:
  void add_launch(std::uint32_t correlation_id) noexcept {
    const std::int64_t number = get_number(correlation_id);
    std::int64_t last = last_number_;
    while (last < number && !last_number_.compare_exchange_weak(last, number)) {
    }
  }

  /// A launch was of a graph with a conditional node.
  void count_conditional_launch() noexcept { ++conditional_count_; }

  /// `correlation_id` is within 2^31 of the last launch's.
  [[nodiscard]] std::int64_t get_number(std::uint32_t correlation_id) const noexcept {
    const std::int64_t last = last_number_;
    return last + static_cast<std::int32_t>(correlation_id - static_cast<std::uint32_t>(last));
  }
  [[nodiscard]] std::int64_t get_last_number() const noexcept { return last_number_; }
  [[nodiscard]] std::uint64_t get_conditional_count() const noexcept { return conditional_count_; }

 private:
  std::atomic<std::int64_t> last_number_{0};
  std::atomic<std::uint64_t> conditional_count_{0};
};

}  // namespace gputime::backends::cupti_activity
