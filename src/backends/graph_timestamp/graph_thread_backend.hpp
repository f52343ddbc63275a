#pragma once

#include <gputime/calibration.hpp>

#include <optional>
#include <vector>

#include "backends/graph_timestamp/site_table.hpp"
#include "core/limits.hpp"
#include "core/thread_backend.hpp"
#include "support/append_only_list.hpp"
#include "support/object_pool.hpp"
#include "support/thread_clock.hpp"

namespace gputime::backends::graph_timestamp {

/// One for each context that has been prepared.
using site_table_list = support::append_only_list<site_table>;

/// Null if `context` has not been prepared.
site_table* find_site_table(const site_table_list& tables, const detail::context& context) noexcept;

/// Adds the timestamp kernels around each invocation that one thread captures.
class graph_thread_backend final : public core::thread_backend {
 public:
  graph_thread_backend(core::backend_traits backend, core::measurement_sink& sink,
                       support::thread_clock& clock, core::limit_tracker& limits,
                       const site_table_list& tables)
      : thread_backend{backend}, sink_{sink}, clock_{clock}, limits_{limits}, tables_{tables} {}

  core::begin_result begin_measurement(const core::measurement_request& request) override;
  std::optional<untimed_cause> add_stream(core::measurement_handle handle, detail::context& context,
                                          CUstream stream) override;
  core::end_result end_measurement(core::measurement_handle handle) override;
  core::end_result end_measurement_on_other_thread(core::measurement_handle handle) override;
  void abort_measurement(core::measurement_handle handle) noexcept override;
  void submit_measurement(core::measurement_handle handle,
                          const core::pending_invocation& invocation) override;
  void discard_measurement(core::measurement_handle handle) override;

 private:
  /// An invocation that is being captured.
  struct capture : core::measurement_state {
    site_table* table = nullptr;
    timing_site* site = nullptr;
    CUstream stream = nullptr;
    timestamp_cost cost;
    duration nested_cost{};  ///< Of the timestamp kernels inside it on its own stream.
    /// Some lie on other streams, where their effect on it is unknown.
    bool is_upper_bound = false;
  };

  core::end_result end_capture(const capture& ended, detail::host_time end_time,
                               last_end_node& last_end);
  void finish_capture(const capture& finished) noexcept;

  core::measurement_sink& sink_;
  support::thread_clock& clock_;
  core::limit_tracker& limits_;
  const site_table_list& tables_;
  last_end_node last_end_;
  // The sink's lock guards these two.
  support::object_pool<capture> captures_;
  std::vector<capture*> unfinished_captures_;  // Outermost first.
};

}  // namespace gputime::backends::graph_timestamp
