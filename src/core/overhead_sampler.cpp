#include "core/overhead_sampler.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <utility>

namespace gputime::core {
namespace {

constexpr double target_fraction = 0.8;  // Of the budget; the rest absorbs random variation.
// Of the budget, so that some invocations are timed however much counting costs.
constexpr double max_counting_fraction = 0.7;
// A region's first results are all timed, to learn its duration and frequency.
constexpr std::uint64_t min_timed_count = 16;
constexpr double decay_factor = 0.9;

}  // namespace

void overhead_sampler::set_budget(std::optional<double> budget, duration skip_cost) noexcept {
  skip_cost_ = skip_cost;
  budget_ = budget.value_or(0);
  delay_ends_at_ = detail::host_time{};
}

void overhead_sampler::charge_invocation(const timed_invocation& invocation, sampling_state& state,
                                         std::minstd_rand& random_engine) noexcept {
  const double budget = budget_;
  if (budget <= 0) return;
  const detail::host_time now = invocation.now;
  const auto skipped_count = static_cast<double>(state.skip_count);
  if (state.recent_count == 0) ++region_count_;
  const duration elapsed = state.recent_count > 0 ? now - state.last_timed_at : duration{};
  state.last_timed_at = now;
  state.recent_time = decay_factor * state.recent_time + elapsed;
  state.recent_count = decay_factor * state.recent_count + skipped_count + 1;
  timing_cost_ns_ += static_cast<std::int64_t>(invocation.cost.count());

  const duration max_counting_cost = max_counting_fraction * budget * elapsed;
  const duration counting_cost = std::min(skipped_count * skip_cost_.load(), max_counting_cost);
  const duration total_counting_cost{counting_cost_ns_ +=
                                     static_cast<std::int64_t>(counting_cost.count())};
  const auto region_count = static_cast<double>(region_count_);
  // The last limit keeps the counting of frequent regions from getting a rare one skipped.
  const duration shared_counting_cost = std::min(
      {total_counting_cost - std::exchange(state.counting_cost_at_last_timed, total_counting_cost),
       max_counting_cost, region_count * counting_cost});
  const duration sampling_delay = (invocation.cost + counting_cost) / (target_fraction * budget);
  detail::host_time delay_end = delay_ends_at_;
  while (
      !delay_ends_at_.compare_exchange_weak(delay_end, std::max(delay_end, now) + sampling_delay)) {
  }

  state.remaining_skips = state.skip_count = 0;
  const bool is_within_budget = invocation.mean_duration * budget >= 2 * invocation.min_cost;
  if (invocation.completed_count < min_timed_count || is_within_budget) return;

  // While the host runs ahead of the GPU, invocations are more frequent than they can remain.
  const duration period = std::max({state.recent_time / state.recent_count,
                                    invocation.mean_duration, skip_cost_.load(), duration{1}});
  // However long the delay, a region keeps a quarter of an equal share of the budget, so a rare one
  // is never skipped. The counting cost grows with the interval, so any multiple of it would
  // diverge.
  const duration max_interval =
      (4 * region_count * invocation.min_cost + shared_counting_cost) / (target_fraction * budget);
  const duration interval =
      std::min(sampling_delay + detail::clamp_to_zero(delay_end - now) / 4, max_interval);
  const double mean_skip_count = interval / period - 1;
  if (mean_skip_count <= 0) return;
  // A random count cannot alias with a period of the program.
  std::uniform_real_distribution<double> unit;
  state.remaining_skips = state.skip_count =
      static_cast<std::uint64_t>(2 * mean_skip_count * unit(random_engine) + unit(random_engine));
}

std::optional<budget_use> overhead_sampler::get_usage(duration wall_time,
                                                      std::uint64_t skipped_count) const noexcept {
  if (!is_active() || wall_time <= duration::zero()) return std::nullopt;
  return budget_use{budget_, duration{timing_cost_ns_.load()} / wall_time,
                    static_cast<double>(skipped_count) * skip_cost_.load() / wall_time};
}

}  // namespace gputime::core
