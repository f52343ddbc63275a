#include "backends/graph_timestamp/graph_thread_backend.hpp"

#include <gputime/detail/cuda/context_scope.hpp>

#include <algorithm>
#include <mutex>

namespace gputime::backends::graph_timestamp {

site_table* find_site_table(const site_table_list& tables,
                            const detail::context& context) noexcept {
  for (site_table& table : tables) {
    if (&table.get_context() == &context) return &table;
  }
  return nullptr;
}

core::begin_result graph_thread_backend::begin_measurement(
    const core::measurement_request& request) {
  site_table* const table = find_site_table(tables_, request.context);
  if (table == nullptr) return {};
  timing_site* const site = table->assign_site(request.record, sink_);
  if (site == nullptr) {
    limits_.mark_exceeded(limit::graph_regions);
    return {};
  }
  const node_placement placement =
      table->get_kernels().capture_begin_kernel(request.stream, site->index, last_end_);
  if (placement == node_placement::failed) return {};

  const graph_calibration& costs = table->get_calibration();
  const std::lock_guard guard{sink_.lock};
  capture& begun = captures_.acquire();
  begun = {{},
           table,
           site,
           request.stream,
           placement == node_placement::sequential ? costs.alone : costs.abutting};
  unfinished_captures_.push_back(&begun);
  return {&begun};
}

// One end kernel after several streams would join them, and so change what the graph does.
std::optional<untimed_cause> graph_thread_backend::add_stream(core::measurement_handle /*handle*/,
                                                              detail::context& /*context*/,
                                                              CUstream /*stream*/) {
  return untimed_cause::captured;
}

core::end_result graph_thread_backend::end_measurement(core::measurement_handle handle) {
  return end_capture(*static_cast<capture*>(handle), clock_.now(), last_end_);
}

// Any thread may add to a capture.
core::end_result graph_thread_backend::end_measurement_on_other_thread(
    core::measurement_handle handle) {
  const auto& ended = *static_cast<capture*>(handle);
  if (ended.stream == CU_STREAM_PER_THREAD) {
    return thread_backend::end_measurement_on_other_thread(handle);
  }
  const detail::host_time end_time = detail::get_host_time();
  detail::context& context = ended.table->get_context();
  const detail::context_scope scope{context.is_alive() ? context.get_handle() : nullptr};
  last_end_node last_end;
  return end_capture(ended, end_time, last_end);
}

core::end_result graph_thread_backend::end_capture(const capture& ended, detail::host_time end_time,
                                                   last_end_node& last_end) {
  core::end_result result{end_time};
  std::unique_lock guard{sink_.lock};
  finish_capture(ended);
  guard.unlock();
  if (!ended.table->get_context().is_alive() ||
      !ended.table->get_kernels().capture_end_kernel(ended.stream, ended.site->index,
                                                     ended.cost.bias + ended.nested_cost,
                                                     ended.is_upper_bound, last_end)) {
    ended.site->is_retired = true;
    result.untimed_reason = untimed_cause::captured;
  }
  return result;
}

void graph_thread_backend::abort_measurement(core::measurement_handle handle) noexcept {
  const auto& aborted = *static_cast<capture*>(handle);
  aborted.site->is_retired = true;
  finish_capture(aborted);
}

/// With the sink's lock. Charges the capture's kernels to those around it.
void graph_thread_backend::finish_capture(const capture& finished) noexcept {
  const auto position = std::ranges::find(unfinished_captures_, &finished);
  if (position == unfinished_captures_.end()) return;  // It has ended already.
  for (capture* enclosing : std::ranges::subrange{unfinished_captures_.begin(), position}) {
    if (enclosing->stream == finished.stream) {
      enclosing->nested_cost += finished.cost.pair;
    } else {
      enclosing->is_upper_bound = true;
    }
  }
  unfinished_captures_.erase(position);
}

void graph_thread_backend::submit_measurement(core::measurement_handle handle,
                                              const core::pending_invocation& invocation) {
  timing_site& site = *static_cast<capture*>(handle)->site;
  site.bytes = invocation.metadata.bytes;
  site.flops = invocation.metadata.flops;
  discard_measurement(handle);
}

void graph_thread_backend::discard_measurement(core::measurement_handle handle) {
  captures_.release(*static_cast<capture*>(handle));
}

}  // namespace gputime::backends::graph_timestamp
