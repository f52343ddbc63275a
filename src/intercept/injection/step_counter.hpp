// Finds where the warm-up ends, for `gputime run --skip-steps`. docs/command.md defines a step.
#pragma once

#include <gputime/detail/environment.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputime::intercept::injection {

inline bool is_ascii_letter(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

/// @return `name` up to its last letter if it names a step, such as "train_step" for
/// "train_step 3/100"; otherwise empty.
inline std::optional<std::string_view> find_step_name(std::string_view name) {
  while (!name.empty() && !is_ascii_letter(name.back())) name.remove_suffix(1);
  const std::string suffix =
      detail::to_lowercase(name.substr(name.size() - std::min<std::size_t>(name.size(), 9)));
  const bool ends_with_step_word = suffix.ends_with("step") || suffix.ends_with("iteration") ||
                                   suffix.ends_with("batch") || suffix.ends_with("frame");
  // "iter" must start a word, or "writer" would match.
  const bool ends_with_iter =
      suffix.ends_with("iter") &&
      (name.size() == 4 || name.ends_with("Iter") || !is_ascii_letter(name[name.size() - 5]));
  return ends_with_step_word || ends_with_iter ? std::optional{name} : std::nullopt;
}

/// Why a range may be a step. The first `named` one supersedes all that are `outermost`.
enum class step_kind : std::uint8_t { outermost, named };

/// Counts the calls of each name, until one begins its first call after the skipped ones. Only
/// `is_counting` is thread-safe.
class step_counter {
 public:
  enum class result : std::uint8_t { unchanged, advanced, ended_warm_up };

  explicit step_counter(std::uint64_t skipped_count) : skipped_count_{skipped_count} { restart(); }

  /// Forgets every step.
  void restart() {
    clear_counts();
    last_skipped_name_.clear();
    has_named_step_ = false;
    counts_outermost_ = counts_named_ = skipped_count_ > 0;
  }

  /// @return Whether `count_step` could still have an effect for `kind`.
  [[nodiscard]] bool is_counting(step_kind kind) const noexcept {
    return (kind == step_kind::named ? counts_named_ : counts_outermost_)
        .load(std::memory_order_relaxed);
  }

  /// Call it when a step begins.
  /// @return `advanced` if only `get_progress` has changed.
  result count_step(std::string_view name, step_kind kind) {
    if (!is_counting(kind)) return result::unchanged;
    if (kind == step_kind::named && !has_named_step_) {
      clear_counts();
      has_named_step_ = true;
      counts_outermost_ = false;
    }
    // Names that differ in every call would otherwise grow without bound.
    if (call_counts_.size() >= max_name_count) {
      std::erase_if(call_counts_, [](const auto& entry) { return entry.second == 1; });
      if (call_counts_.size() >= max_name_count / 2) call_counts_ = {{step_name_, step_count_}};
    }
    const std::uint64_t call_count = ++call_counts_[std::string{name}];
    if (call_count <= step_count_) return result::unchanged;
    step_count_ = call_count;
    step_name_ = name;
    if (step_count_ <= skipped_count_) return result::advanced;
    last_skipped_name_ = name;
    (kind == step_kind::named ? counts_named_ : counts_outermost_) = false;
    return result::ended_warm_up;
  }

  /// @return The highest number of calls, the name that has them, and the name that last ended the
  /// warm-up, which is empty if none has.
  [[nodiscard]] std::vector<std::string> get_progress() const {
    return {std::to_string(step_count_), step_name_, last_skipped_name_};
  }

 private:
  static constexpr std::size_t max_name_count = 65'536;

  void clear_counts() {
    call_counts_.clear();
    step_count_ = 0;
  }

  const std::uint64_t skipped_count_;
  std::atomic<bool> counts_outermost_{false};
  std::atomic<bool> counts_named_{false};
  bool has_named_step_ = false;
  std::map<std::string, std::uint64_t> call_counts_;
  std::uint64_t step_count_ = 0;
  std::string step_name_;
  std::string last_skipped_name_;
};

}  // namespace gputime::intercept::injection
