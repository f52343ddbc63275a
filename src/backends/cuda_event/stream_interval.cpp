#include "backends/cuda_event/stream_interval.hpp"

#include <gputime/detail/time_sample.hpp>

#include <algorithm>
#include <chrono>

namespace gputime::backends::cuda_event {
namespace {

using detail::clamp_to_zero;
using detail::host_time;

/// Nearly all of a call passes before the GPU receives its command. One that takes longer than the
/// result may instead have been interrupted afterwards.
duration get_max_call_time(const stream_interval& interval) {
  return 16 * interval.stream->get_record_time();
}

duration get_record_call_time(const event_point& point) {
  return point.info.record_end - point.info.record_begin;
}

/// The share of one staging chunk in `transfer_time`, the time in which the call moved `copy`.
duration get_chunk_time(const observed_operation& copy, duration transfer_time) {
  return transfer_time * (static_cast<double>(observed_operation::staging_bytes) /
                          static_cast<double>(copy.byte_count));
}

/// Adds the wait of a stream that was ready at `ready_time` for its first, observed `operation`.
void add_submission_wait(edge_delays& delays, const observed_operation& operation,
                         host_time ready_time, duration record_time, duration max_call_time) {
  const auto get_wait_until = [ready_time](host_time time) {
    return clamp_to_zero(time - ready_time);
  };
  const duration wait_until_return = get_wait_until(operation.return_time);
  if (operation.timing == call_timing::asynchronous) {
    // A graph may start before its launch returns, and a kernel only if its call was interrupted.
    const bool is_graph = operation.kind == detail::call_kind::graph;
    const duration usual_call_time = is_graph ? 5 * record_time : max_call_time;
    const duration usual_wait =
        std::min(wait_until_return, get_wait_until(operation.entry_time + usual_call_time));
    delays.launch_wait += usual_wait;
    (is_graph ? delays.variable_delay : delays.max_wait) += wait_until_return - usual_wait;
  } else if (operation.timing != call_timing::staged_upload) {
    const duration wait_until_entry = get_wait_until(operation.entry_time);
    delays.known_delay += wait_until_entry;
    if (operation.timing == call_timing::unknown) {
      delays.max_wait += wait_until_return - wait_until_entry;
    }
  } else if (operation.byte_count <= observed_operation::staging_bytes) {
    delays.launch_wait += wait_until_return;
    delays.assumed_delay += wait_until_return - get_wait_until(operation.entry_time);
  } else {
    const host_time transfer_start = std::max(operation.entry_time, ready_time);
    const duration chunk_time = get_chunk_time(operation, operation.return_time - transfer_start);
    // A synchronous copy waits for the stream before it stages anything.
    const host_time staging_start = operation.is_async_call ? operation.entry_time : transfer_start;
    const duration min_wait = get_wait_until(staging_start + 0.75 * chunk_time);
    delays.known_delay += min_wait;
    delays.assumed_delay += min_wait - get_wait_until(staging_start);
    delays.variable_delay += get_wait_until(staging_start + 1.25 * chunk_time) - min_wait;
  }
}

/// Adds the time in which a call moved the last chunk of `download` out of pinned memory.
void add_unstaging_time(edge_delays& delays, const observed_operation& download,
                        duration transfer_time) {
  if (download.byte_count <= observed_operation::staging_bytes) {
    delays.max_wait += transfer_time;
    return;
  }
  const duration chunk_time = get_chunk_time(download, transfer_time);
  delays.known_delay += 0.75 * chunk_time;
  delays.variable_delay += 0.75 * chunk_time;
}

}  // namespace

detail::raw_event_measurement stream_interval::get_totals() const noexcept {
  detail::raw_event_measurement difference = end->position.totals;
  difference.add(start->position.totals, -1);
  return difference;
}

void stream_interval::add_start_delays(edge_delays& delays) const noexcept {
  const duration record_time = stream->get_record_time();
  const duration queued_time = start->position.remaining_delay;
  // The model withholds a margin from the delay, which is jitter only if the delay is tiny.
  const host_time ready_time = start->info.record_end + queued_time +
                               (queued_time > record_time / 2 ? record_time / 4 : duration{});
  const bool was_busy = queued_time > 2 * record_time;
  if (first.has_blocking_item) delays.max_wait += get_totals().elapsed;
  if (!has_operations) {
    if (follows_copy && was_busy) ++delays.engine_switches;
    return;
  }

  const observed_operation& operation = first.operation;
  if (first.is_observed) {
    // A kernel's first launch is slow because it loads the kernel, which precedes the submission.
    const bool may_load_kernel = is_first_call && operation.kind != detail::call_kind::copy &&
                                 operation.kind != detail::call_kind::memset;
    add_submission_wait(delays, operation, ready_time, record_time,
                        may_load_kernel ? std::chrono::hours{1} : get_max_call_time(*this));
  } else {
    const host_time latest_start =
        operation.is_blocking() ? operation.entry_time : operation.return_time;
    delays.max_wait += clamp_to_zero(latest_start - ready_time);
  }
  if (!was_busy && get_record_call_time(*start) > get_max_call_time(*this)) {
    delays.max_wait += get_record_call_time(*start);
  }
  // A switch delays only work that was submitted before the previous work ended.
  const bool is_queued = was_busy && delays.launch_wait < 2 * record_time;
  if (is_queued && (operation.switches_engine || (follows_copy && !first.is_observed))) {
    ++delays.engine_switches;
  }
}

void stream_interval::add_end_delays(edge_delays& delays) const noexcept {
  const detail::raw_event_measurement totals = get_totals();
  if (last.has_blocking_item) delays.max_wait += totals.elapsed;
  if (!has_operations) return;

  const observed_operation& operation = last.operation;
  const duration record_time = stream->get_record_time();
  const duration record_stall = clamp_to_zero(get_record_call_time(*end) - 1.25 * record_time);
  const duration host_gap = end->info.record_begin - operation.return_time + record_stall;
  delays.known_delay += stall_at_last - stall_at_first;
  if (last.is_observed && !operation.is_kernel) ++delays.copy_ends;

  if (last.is_observed && operation.is_blocking()) {
    ++delays.blocking_ends;
    const bool is_interrupted = get_record_call_time(*end) > get_max_call_time(*this);
    const duration uncertain_delay = is_interrupted ? record_stall : duration{};
    delays.known_delay += host_gap - uncertain_delay;
    delays.max_wait += uncertain_delay + detail::max_clock_drift * host_gap;
    if (operation.timing == call_timing::staged_download && !operation.is_small_download()) {
      add_unstaging_time(delays, operation,
                         std::min(operation.return_time - operation.entry_time, totals.elapsed));
    }
    return;
  }
  // An event that was queued was recorded before the work ended. The margin allows for jitter.
  if (end->position.remaining_delay > std::min(host_gap / 2, 5 * record_time)) return;
  if (operation.is_blocking() || operation.timing == call_timing::unknown) {
    delays.max_wait += operation.return_time - operation.entry_time;
  }
  if (host_gap > record_time) delays.max_wait += std::min(host_gap, totals.max_host_wait);
}

}  // namespace gputime::backends::cuda_event
