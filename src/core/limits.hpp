// The limits that docs/safety.md and docs/cupti.md state.
#pragma once

#include <gputime/profile.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>

namespace gputime::core {

inline constexpr std::size_t max_paths = 200'000;         // Of all threads together.
inline constexpr std::size_t max_retained_paths = 4'096;  // A reset frees paths only above this.
inline constexpr std::size_t max_depth = 128;
// Timers that seem to exceed `max_depth` may yet prove to overlap, so they are timed up to this.
inline constexpr std::size_t max_stack_depth = 4'096;
inline constexpr std::size_t max_name_bytes = 1'024;
inline constexpr std::size_t max_event_backlog = 65'536;  // Unread CUDA events, for each thread.
inline constexpr std::size_t max_graph_sites = 1'024;     // For each context.
inline constexpr std::size_t max_kernel_names = 100'000;
inline constexpr std::size_t max_traced_backlog = 524'288;  // Launches plus their activity records.

/// The set of limits that the process has exceeded. Thread-safe.
class limit_tracker {
 public:
  void mark_exceeded(limit exceeded) noexcept {
    const unsigned mask = get_mask(exceeded);
    if ((bits_.load(std::memory_order_relaxed) & mask) == 0) bits_ |= mask;
  }
  void clear() noexcept { bits_ = 0; }

  /// Returns each exceeded limit with its value.
  [[nodiscard]] std::map<limit, std::uint64_t> list_exceeded() const {
    std::map<limit, std::uint64_t> values{{limit::regions, max_paths},
                                          {limit::name_length, max_name_bytes},
                                          {limit::backlog, max_event_backlog},
                                          {limit::graph_regions, max_graph_sites},
                                          {limit::operations, max_kernel_names}};
    std::erase_if(values,
                  [this](const auto& entry) { return (bits_ & get_mask(entry.first)) == 0; });
    return values;
  }

 private:
  static unsigned get_mask(limit which) noexcept { return 1U << static_cast<unsigned>(which); }

  std::atomic<unsigned> bits_{0};
};

}  // namespace gputime::core
