#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/time_sample.hpp>
#include <gputime/profile.hpp>

#include <cstdint>
#include <map>
#include <string>

#include "core/duration_accumulator.hpp"
#include "core/invocation_metadata.hpp"

namespace gputime::core {

/// Everything measured for one region on one device since the last reset.
class region_accumulator {
 public:
  region_accumulator() noexcept { metrics.kind = region_kind::host; }

  /// Counts an invocation, and sets `is_first` and `number` in its `metadata`.
  void count_invocation(invocation_metadata& metadata) noexcept {
    metadata.is_first = metrics.calls == 0;
    metadata.number = ++metrics.calls;
    if (metadata.is_first) first_start_time_ = metadata.start_time;
    last_end_time_ = metadata.start_time + metadata.host_duration;
  }

  void add_host_time(const invocation_metadata& metadata) {
    host.add(detail::time_sample::make_exact(metadata.host_duration), metadata);
  }

  // The three outcomes of invocations that have been counted.
  void count_failed(const std::string& error_name, std::uint64_t count = 1);
  void count_untimed(untimed_cause cause, std::uint64_t count = 1);
  /// With `has_pending_error`, the invocations could have failed with that same error undetected,
  /// so they count as failed if `time` is zero.
  void add_gpu_time(backend_kind backend, const detail::time_sample& time,
                    const invocation_metadata& metadata, bool has_pending_error = false,
                    std::uint64_t count = 1);

  /// Counts every invocation that has not failed as untimed because of `cause`.
  void discard_times(untimed_cause cause);

  /// `name` is interned: equal names have one address, which stays valid until the process ends.
  void add_operation(const std::string* name, const operation& executions);

  [[nodiscard]] bool empty() const noexcept { return metrics.calls == 0 && operations_.empty(); }

  /// Adds another thread's results.
  void merge(region_accumulator other);

  /// Fills in all but the path and the device. Start and end times are relative to `origin`.
  [[nodiscard]] region summarize(detail::host_time origin) const;

  region_metrics metrics;
  duration_accumulator gpu;
  duration_accumulator host;
  std::uint64_t pending_count = 0;     ///< Closed invocations whose backend has not reported yet.
  std::uint32_t thread_count = 0;      ///< Set when the threads' results are merged.
  std::uint32_t last_tree_number = 0;  ///< Likewise: which of their trees was merged in last.
  bool is_nvtx_range = false;   ///< The program's own range, which may not be meant for the GPU.
  duration provisional_mean{};  ///< Set by a backend while it defers times; for the budget.

 private:
  detail::host_time first_start_time_ = detail::host_time::max();
  detail::host_time last_end_time_;
  std::map<const std::string*, operation> operations_;
};

}  // namespace gputime::core
