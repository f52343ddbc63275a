// A window is the launches, by any thread, onto the streams that an invocation names while it is
// open. It times an invocation that overlaps others or changes thread. That may become known only
// as it ends, so every invocation on a stream has one.
#pragma once

#include <gputime/detail/cuda/context.hpp>

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "core/measurement_sink.hpp"
#include "core/thread_backend.hpp"

namespace gputime::backends::cupti_activity {

/// The progress of all threads' launches at one instant.
struct launch_position {
  std::int64_t last_number = 0;             ///< See `launch_sequence`.
  std::uint64_t conditional_count = 0;      ///< Likewise.
  std::uint64_t acquired_buffer_count = 0;  ///< See `buffer_pool`.
};

/// What a thread needs from CUPTI to log its invocations. Thread-safe.
class window_source {
 public:
  /// The id that activity records give for `stream`; empty if it is unknown.
  [[nodiscard]] virtual std::optional<std::uint32_t> get_stream_id(const detail::context& context,
                                                                   CUstream stream) const = 0;
  /// Call it only after `get_stream_id` has succeeded.
  [[nodiscard]] virtual launch_position get_launch_position() const = 0;
  /// Whether launches are no longer traced.
  [[nodiscard]] virtual bool has_failed() const noexcept = 0;

 protected:
  ~window_source() = default;
};

/// The window begins, or is extended to a further stream.
struct window_stream_entry {
  core::region_record* record = nullptr;
  int device = 0;
  std::uint32_t stream_id = 0;
  launch_position position;
};

/// The window, and not the launches of its thread, will time the invocation.
struct window_restrict_entry {};

struct window_end_entry {
  launch_position position;
};

/// A window's last entry.
struct window_close_entry {
  core::pending_invocation invocation;  ///< Its `record` is null if it needs no GPU time.
};

struct window_entry {
  core::measurement_handle handle;  ///< Unique among the windows that are not closed.
  std::variant<window_stream_entry, window_restrict_entry, window_end_entry, window_close_entry>
      event;
};

using window_log = std::vector<window_entry>;

}  // namespace gputime::backends::cupti_activity
