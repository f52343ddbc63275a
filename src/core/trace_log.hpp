#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/trace.hpp>

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace gputime::core {

/// Shared by all trace logs, which together keep at most `trace::max_events`.
struct trace_quota {
  std::atomic<bool> is_enabled{false};
  std::atomic<std::uint64_t> offered_count{0};
};

/// The individual invocations and operations that one thread has kept for a trace.
class trace_log {
 public:
  struct entry {
    const std::string* name;  ///< Valid until the log is cleared.
    int device;               ///< `no_device` for a host thread's track.
    std::uint64_t track_id;   ///< The thread's or the stream's id.
    detail::host_time start_time;
    duration length;
    std::optional<std::int64_t> tag{};
    bool is_upper_bound = false;
    bool has_failed = false;
  };

  explicit trace_log(trace_quota& quota) : quota_{quota} {}

  [[nodiscard]] bool is_enabled() const noexcept {
    return quota_.is_enabled.load(std::memory_order_relaxed);
  }
  void add(const entry& added) {
    if (is_enabled() && quota_.offered_count++ < trace::max_events) entries_.push_back(added);
  }
  void clear() noexcept { entries_.clear(); }
  [[nodiscard]] const std::deque<entry>& get_entries() const noexcept { return entries_; }

 private:
  trace_quota& quota_;
  std::deque<entry> entries_;
};

}  // namespace gputime::core
