// What one thread did, in order, for the correlator to match with activity records later. An
// invocation appears only once it launches something.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "core/measurement_sink.hpp"
#include "core/region_node.hpp"
#include "core/thread_backend.hpp"
#include "core/worker_attribution.hpp"
#include "intercept/cupti_callback/callback_listener.hpp"

namespace gputime::backends::cupti_activity {

// A handle is unique among the invocations that are open at that point of the log.

struct begin_entry {
  core::measurement_handle handle = nullptr;
  core::region_node* node = nullptr;
  core::region_record* record = nullptr;  ///< Referenced until the `close_entry` is replayed.
  bool is_host_region = false;
};

struct launch_entry : intercept::cupti_callback::observed_launch {
  std::uint64_t acquired_buffer_count = 0;  ///< When the launch returned; see `buffer_pool`.
  std::uint64_t epoch = 0;                  ///< The sink's.
  /// How many logs have an entry for this launch; 0 in all but that of the launching thread.
  std::size_t log_count = 0;
  core::operation_relation relation = core::operation_relation::direct;
  core::measurement_handle innermost = nullptr;  ///< Null for the innermost that is not stopped.
};

/// Later launches do not belong to the invocation.
struct stop_entry {
  core::measurement_handle handle;
};

struct close_entry {
  core::measurement_handle handle;
  core::pending_invocation invocation;  ///< Its `record` is null if it needs no GPU time.
};

using log_entry = std::variant<begin_entry, launch_entry, stop_entry, close_entry>;
using launch_log = std::vector<log_entry>;

}  // namespace gputime::backends::cupti_activity
