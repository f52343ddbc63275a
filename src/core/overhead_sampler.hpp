#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/profile.hpp>

#include <atomic>
#include <cstdint>
#include <optional>
#include <random>

namespace gputime::core {

/// One region's sampling on one thread. The thread's lock guards all but `remaining_skips`.
struct sampling_state {
  std::atomic<std::uint64_t> remaining_skips{0};  ///< Before the next timed invocation.
  std::uint64_t skip_count = 0;                   ///< The initial value of `remaining_skips`.
  detail::host_time last_timed_at{};
  duration counting_cost_at_last_timed{};  ///< The total of all regions at `last_timed_at`.
  // Exponentially decaying sums, whose ratio is the recent time between invocations.
  duration recent_time{};
  double recent_count = 0;

  /// After a timed invocation: skips at least `mean_count` on average. `has_drawn` is whether the
  /// budget has just set the count.
  void require_skips(std::uint64_t mean_count, bool has_drawn,
                     std::minstd_rand& random_engine) noexcept {
    if (mean_count == 0 && (has_drawn || skip_count == 0)) return;
    std::uniform_int_distribution<std::uint64_t> distribution{mean_count / 2, mean_count * 3 / 2};
    remaining_skips = skip_count =
        std::max(has_drawn ? skip_count : 0, distribution(random_engine));
  }

  void restart() noexcept {
    remaining_skips = skip_count = 0;
    recent_time = {};
    recent_count = 0;
  }
};

/// Chooses which invocations to time, so that all regions of all threads together stay within
/// GPUTIME_BUDGET. It is a leaky bucket: each timed invocation adds its cost divided by the budget
/// to a shared sampling delay, which elapsed time drains. The longer that delay, the more
/// invocations of a frequent region are skipped.
class overhead_sampler {
 public:
  struct timed_invocation {
    detail::host_time now;
    duration cost;                  ///< Of timing it, including any wait for a full stream queue.
    duration min_cost;              ///< The cost without such a wait.
    duration mean_duration;         ///< Of the region's invocations.
    std::uint64_t completed_count;  ///< The region's invocations whose outcome is known.
  };

  /// `budget` is a fraction of wall time; empty turns sampling off. `skip_cost` is the host cost of
  /// counting one skipped invocation.
  void set_budget(std::optional<double> budget, duration skip_cost) noexcept;

  [[nodiscard]] bool is_active() const noexcept {
    return budget_.load(std::memory_order_relaxed) > 0;
  }

  /// Charges `invocation` to the budget, and draws how many of the region's next ones to skip.
  void charge_invocation(const timed_invocation& invocation, sampling_state& state,
                         std::minstd_rand& random_engine) noexcept;

  [[nodiscard]] std::optional<budget_use> get_usage(duration wall_time,
                                                    std::uint64_t skipped_count) const noexcept;
  void reset_usage() noexcept {
    timing_cost_ns_ = 0;
    region_count_ = 0;
  }

 private:
  std::atomic<double> budget_{0};
  std::atomic<duration> skip_cost_{};
  std::atomic<detail::host_time> delay_ends_at_{};
  std::atomic<std::int64_t> timing_cost_ns_{0};
  std::atomic<std::int64_t> counting_cost_ns_{0};
  std::atomic<std::uint64_t> region_count_{0};
};

}  // namespace gputime::core
