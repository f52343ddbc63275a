#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/operation.hpp>
#include <gputime/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>

#include "core/region_accumulator.hpp"
#include "core/trace_log.hpp"

namespace gputime::backends::cupti_activity {

/// One execution of a kernel, a copy or a memset.
struct activity {
  [[nodiscard]] duration get_duration() const noexcept { return end_time - start_time; }

  /// Lists it among the operations of `accumulator`, and in `trace`. It must have timestamps.
  void add_to(core::region_accumulator& accumulator, core::trace_log& trace) const {
    const duration elapsed = get_duration();
    accumulator.add_operation(name, {{}, kind, 1, elapsed, elapsed, elapsed, bytes, shape, false});
    trace.add({name, device, stream_id, start_time, elapsed});
  }

  std::uint32_t correlation_id = 0;  ///< That of the call that launched it.
  int device = 0;
  std::uint32_t stream_id = 0;
  operation_kind kind = operation_kind::kernel;
  bool has_timestamps = false;  ///< A forced flush delivers records without them.
  bool is_listed = false;       ///< A region has taken it for its list of operations.
  untimed_cause missing_timestamp_cause = untimed_cause::unreadable;
  detail::host_time start_time;
  detail::host_time end_time;
  const std::string* name = nullptr;  ///< Interned. Null for gputime's own operations.
  std::uint64_t bytes = 0;
  std::optional<launch_shape> shape;
};

}  // namespace gputime::backends::cupti_activity
