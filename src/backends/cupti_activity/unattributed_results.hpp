#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "backends/cupti_activity/activity.hpp"
#include "core/region_node.hpp"
#include "core/trace_log.hpp"

namespace gputime::backends::cupti_activity {

/// The region "(outside regions)", whose calls are the operations that no invocation was open for.
class unattributed_results {
 public:
  explicit unattributed_results(core::trace_quota& quota) : trace{quota} {}

  void add_activity(const activity& executed);
  void count_failed_launch(int device, const std::string& error_name);

  /// Discards everything launched up to `last_correlation_id`, though it may have yet to run.
  void reset(std::uint32_t last_correlation_id, std::uint64_t acquired_buffer_count);

  /// That many buffers have been processed; see `buffer_pool`.
  void on_buffers_completed(std::uint64_t completed_buffer_count) noexcept;

  core::region_node root;
  core::trace_log trace;

 private:
  /// Correlation ids wrap around, so it is compared with only until its buffers have completed.
  struct reset_point {
    std::uint32_t last_correlation_id;
    std::uint64_t acquired_buffer_count;
  };

  core::region_accumulator& get_accumulator(int device);

  std::optional<reset_point> last_reset_;
};

}  // namespace gputime::backends::cupti_activity
