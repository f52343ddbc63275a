#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "backends/cupti_activity/launch_log.hpp"
#include "backends/cupti_activity/window_log.hpp"
#include "core/thread_backend.hpp"
#include "support/append_only_list.hpp"
#include "support/object_pool.hpp"

namespace gputime::backends::cupti_activity {

/// Logs one thread's launches and the invocations that they belong to, and its windows.
class cupti_thread_backend final : public core::thread_backend {
 public:
  cupti_thread_backend(core::backend_traits backend, core::measurement_sink& thread_sink,
                       const window_source& source)
      : thread_backend{backend}, sink{thread_sink}, source_{source} {}

  // These log a window.
  core::begin_result begin_measurement(const core::measurement_request& request) override;
  std::optional<untimed_cause> add_stream(core::measurement_handle handle, detail::context& context,
                                          CUstream stream) override;
  core::end_result end_measurement(core::measurement_handle handle) override;
  core::end_result end_measurement_on_other_thread(core::measurement_handle handle) override;
  void restrict_to_named_streams(core::measurement_handle handle) noexcept override;

  core::measurement_handle begin_attributed_measurement(core::region_node& node,
                                                        core::region_record& record,
                                                        bool is_host_region) override;
  void stop_attribution(core::measurement_handle handle) override;
  void submit_measurement(core::measurement_handle handle,
                          const core::pending_invocation& invocation) override;
  void discard_measurement(core::measurement_handle handle) override;

  /// A launch has begun, whose record may be delivered before `add_launch` logs it.
  void begin_launch(std::uint32_t correlation_id) noexcept {
    active_correlation_id_.store(correlation_id, std::memory_order_release);
  }

  /// Logs a launch of this thread or another, and sets its epoch. Hold the sink's lock.
  void add_launch(launch_entry launch);

  // For any thread. They take the sink's lock.

  /// Swaps the logs with empty ones. Returns the correlation id of a launch in progress, or 0.
  std::uint32_t take_logs(launch_log& empty_launch_log, window_log& empty_window_log);

  /// How many buffers must complete for every closed invocation to have its records.
  [[nodiscard]] std::uint64_t get_required_buffer_count() const;

  core::measurement_sink& sink;

 private:
  struct logged_measurement : core::measurement_state {
    const detail::context* window_context = nullptr;  ///< Null unless it is a window.
    bool uses_legacy_stream = false;
    bool uses_per_thread_stream = false;
    bool misses_stream = false;  ///< The window lacks one of its named streams.
    std::uint64_t required_buffer_count = 0;
  };

  void log_stream(logged_measurement& window, core::region_record* record, CUstream stream,
                  std::uint32_t stream_id);
  void log_close(core::measurement_handle handle, const core::pending_invocation& invocation);

  const window_source& source_;
  support::object_pool<logged_measurement> handles_;
  launch_log log_;
  window_log window_log_;
  std::uint64_t buffer_count_at_last_launch_ = 0;
  std::uint64_t required_buffer_count_ = 0;
  std::atomic<std::uint32_t> active_correlation_id_{0};
};

using thread_backend_list = support::append_only_list<cupti_thread_backend>;

}  // namespace gputime::backends::cupti_activity
