#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/duration.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>

namespace gputime::backends::cuda_event {

/// Detects when events cost a stream far more than calibration found, as they do while another
/// stream copies. It samples with *probes*: events that are recorded directly after an invocation's
/// end event, so that no work lies between the two.
class event_overhead_monitor {
 public:
  /// Whether a probe should follow the invocation that ends at `now`. Call it once for each.
  bool should_record_probe(detail::host_time now) noexcept {
    constexpr std::chrono::milliseconds period{2};
    constexpr std::size_t max_invocations = 128;  // For a host that is far ahead of the GPU.
    if (!last_probe_time_) last_probe_time_ = now;
    if (++invocation_count_ < max_invocations && now - *last_probe_time_ < period) return false;
    // A period tends to end in a loop's one synchronization, so without this varying offset the
    // probe would always follow the same region.
    if (offset_++ < recorded_probe_count_ % 5) return false;
    ++recorded_probe_count_;
    last_probe_time_ = now;
    invocation_count_ = offset_ = 0;
    return true;
  }

  /// `cost` is how long a probe delayed its stream; up to `max_normal_cost` is no excess.
  void add_probe(duration cost, duration max_normal_cost) noexcept {
    recent_costs_[read_probe_count_++ % recent_costs_.size()] =
        cost > max_normal_cost ? cost : duration{};
    std::array<duration, 2> highest{};
    std::ranges::partial_sort_copy(recent_costs_, highest, std::greater{});
    const auto [first, second] = highest;
    // One slow probe is inconclusive: it may be an outlier, or the others may have missed the
    // copies.
    if (second > duration::zero() || first == duration::zero()) elevated_cost_ = second;
  }

  /// About the most that an event now costs; zero while the cost is normal.
  [[nodiscard]] duration get_elevated_cost() const noexcept { return elevated_cost_; }

 private:
  std::optional<detail::host_time> last_probe_time_;
  std::size_t invocation_count_ = 0;
  std::size_t offset_ = 0;
  std::size_t recorded_probe_count_ = 0;

  std::array<duration, 8> recent_costs_{};
  std::size_t read_probe_count_ = 0;
  duration elevated_cost_{};
};

}  // namespace gputime::backends::cuda_event
