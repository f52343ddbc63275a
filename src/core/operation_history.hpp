#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace gputime::core {

/// What earlier invocations of a region submitted, from which a backend predicts the next. Only the
/// region's own thread uses it.
class operation_history {
 public:
  struct invocation {
    std::uint32_t operation_count = 0;
    bool has_library_operations = false;  ///< Some were not the program's own calls.
    bool has_gap_at_edge = false;  ///< There was time for an unobserved first or last operation.
    bool ends_with_host_work = false;
    /// Events at its boundaries have serialized kernels that would have overlapped.
    bool has_serialized_kernels = false;
  };

  void add_invocation(const invocation& last) noexcept {
    constexpr int max_score = 64;
    constexpr int gap_score = 4;
    // A region with this many operations loses at most a few percent to two serialized kernels.
    constexpr std::uint32_t min_unsampled_operation_count = 32;
    constexpr std::uint32_t operations_per_sample = 256;
    if (last.operation_count != operation_counts_[0]) {
      operation_counts_ = {last.operation_count, operation_counts_[0]};
    }
    ends_with_host_work_ = last.ends_with_host_work;
    score_ = last.has_library_operations
                 ? max_score
                 : std::clamp(score_ + (last.has_gap_at_edge ? gap_score : -1), 0, max_score);
    // A first call's library operations may be initialization.
    has_had_library_operations_ |= last.has_library_operations && count_ > 0;
    count_ = std::min(count_ + 1, learning_count);
    const bool is_sampled = last.has_serialized_kernels && count_ == learning_count &&
                            last.operation_count < min_unsampled_operation_count;
    mean_skip_count_ = is_sampled ? operations_per_sample / std::max(last.operation_count, 1U) : 0;
  }

  [[nodiscard]] bool is_empty() const noexcept { return count_ == 0; }

  [[nodiscard]] bool predicts_operations() const noexcept { return operation_counts_[0] > 0; }

  /// Whether host work is likely to follow the operation with the 1-based `number`, and then the
  /// region's end.
  [[nodiscard]] bool predicts_last_operation(std::uint32_t number) const noexcept {
    constexpr std::uint32_t max_unpredicted_count = 4;
    if (is_empty()) return number <= max_unpredicted_count;
    return ends_with_host_work_ && std::ranges::contains(operation_counts_, number);
  }

  /// Whether the next invocation may have operations that only CUPTI's callbacks can observe. A
  /// stray interrupt does not make that true. A region that is usually empty may be conditional.
  [[nodiscard]] bool needs_callbacks() const noexcept {
    return score_ >= min_callback_score || has_had_library_operations_ || !predicts_operations();
  }

  void mark_named_stream_used() noexcept { has_used_named_stream_ = true; }

  /// Whether all operations so far were on other streams than the one that the region names.
  [[nodiscard]] bool predicts_unused_named_stream() const noexcept {
    return predicts_operations() && !has_used_named_stream_;
  }

  /// How many invocations to skip on average, so that most kernels overlap as they would untimed.
  [[nodiscard]] std::uint32_t get_mean_skip_count() const noexcept { return mean_skip_count_; }

  /// The number of items that its stream had received when the last invocation ended.
  std::uint32_t item_count_at_end = 0;

 private:
  static constexpr int learning_count = 8;
  static constexpr int min_callback_score = 16;

  std::array<std::uint32_t, 2> operation_counts_{};  // The last two distinct ones.
  std::uint32_t mean_skip_count_ = 0;
  int count_ = 0;  // Up to `learning_count`.
  int score_ = min_callback_score + learning_count - 1;
  bool ends_with_host_work_ = false;
  bool has_had_library_operations_ = false;
  bool has_used_named_stream_ = false;
};

}  // namespace gputime::core
