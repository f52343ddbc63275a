#include "scheduler.hpp"

#include <algorithm>
#include <cmath>

#include "state.hpp"

namespace sim::detail {
namespace {

duration scale_duration(duration value, double factor) {
  return duration{std::llround(static_cast<double>(value.count()) * factor)};
}

operation_kind get_engine(operation_kind kind) {
  return kind == operation_kind::inline_write ? operation_kind::work : kind;
}

/// Each stream has its own generator, so that one thread's submissions do not affect another's
/// jitter.
duration generate_jitter(stream_state& stream) {
  const duration limit = stream.owner->get_timing().jitter;
  if (limit <= duration::zero()) return {};
  stream.rng_state = (stream.rng_state * 6'364'136'223'846'793'005U) + 1'442'695'040'888'963'407U;
  const double unit_random = std::ldexp(static_cast<double>(stream.rng_state >> 32U), -32);
  return scale_duration(limit, (2 * unit_random) - 1);
}

/// Returns the slot with the end time of the operation that must complete before the launch queue
/// of `stream` accepts another.
time_point& get_oldest_queue_slot(stream_state& stream) {
  stream.pending_end_times.resize(std::max<std::size_t>(stream.owner->get_timing().queue_depth, 1));
  return stream.pending_end_times[stream.submission_count % stream.pending_end_times.size()];
}

}  // namespace

std::uint64_t to_gpu_timestamp(const context_state& context, time_point time) {
  // %globaltimer counts nanoseconds since 1970, which a double cannot represent exactly.
  constexpr duration epoch{1'700'000'000'000'000'000};
  const timing_model& timing = context.get_timing();
  const duration uptime = time.time_since_epoch() - duration{get_clock_origin_ns()};
  const duration exact_time = epoch + std::chrono::hours{context.device} + uptime +
                              scale_duration(uptime, timing.drift_ppm * 1e-6);
  return static_cast<std::uint64_t>(
      (exact_time - exact_time % std::max(timing.clock_resolution, duration{1})).count());
}

duration to_host_duration(const context_state& context, duration gpu_duration) {
  return scale_duration(gpu_duration, 1 / (1 + (context.get_timing().drift_ppm * 1e-6)));
}

schedule_bounds get_dependency_bounds(const stream_state& stream) {
  const context_resources& resources = stream.owner->resources;
  schedule_bounds bounds = stream.tail;
  if (stream.is_blocking) {
    bounds.merge(stream.is_legacy() ? resources.blocking_streams : resources.legacy_stream->tail);
  }
  return bounds;
}

time_point begin_operation(stream_state& stream, operation_kind kind) {
  const timing_model& timing = stream.owner->get_timing();
  const bool is_event = kind == operation_kind::event;
  advance_clock_to(stream.last_submission_time);
  block_until(get_oldest_queue_slot(stream));
  advance_host_time(is_event ? timing.event_record_cost : timing.launch_cost);
  stream.last_submission_time = now();

  schedule_bounds bounds = get_dependency_bounds(stream);
  if (get_engine(kind) != stream.last_work_kind && stream.last_work_end > now()) {
    bounds.earliest_work_start += timing.engine_switch_latency;
  }
  // An operation that is no kernel starts a little sooner after an event, and the next event
  // follows its end at once.
  const duration launch_saving =
      kind == operation_kind::work ? duration{} : timing.event_to_kernel - timing.event_gap;
  const time_point start =
      is_event
          ? std::max(bounds.earliest_event_time, now() + timing.event_latency)
          : std::max(bounds.earliest_work_start, now() + timing.kernel_latency) - launch_saving;
  return std::max({start + generate_jitter(stream), bounds.completion_time, now()});
}

void end_operation(stream_state& stream, operation_kind kind, interval execution) {
  const timing_model& timing = stream.owner->get_timing();
  context_resources& resources = stream.owner->resources;
  if (kind == operation_kind::event) {
    stream.tail = {execution.end, execution.end + timing.event_to_kernel,
                   execution.end + timing.event_gap};
  } else {
    const duration event_delay = kind == operation_kind::work ? timing.kernel_to_event : duration{};
    stream.tail = {execution.end, execution.end + timing.kernel_gap, execution.end + event_delay};
    get_thread_state().last_operation = execution;
    stream.last_work_kind = get_engine(kind);
    stream.last_work_end = execution.end;
    resources.work_completion_time = std::max(resources.work_completion_time, execution.end);
  }
  resources.completion_time = std::max(resources.completion_time, execution.end);
  if (stream.is_blocking) resources.blocking_streams.merge(stream.tail);
  get_oldest_queue_slot(stream) = execution.end;
  ++stream.submission_count;
  stream.trailing_kernel.reset();
}

time_point begin_dependent_kernel(stream_state& stream) {
  const timing_model& timing = stream.owner->get_timing();
  const time_point serialized_start = begin_operation(stream, operation_kind::work);
  const std::optional<interval>& primary = stream.trailing_kernel;
  if (!primary || get_dependency_bounds(stream).completion_time > primary->end) {
    return serialized_start;
  }
  return std::min(serialized_start,
                  std::max({primary->start, primary->end - timing.dependent_launch_overlap,
                            now() + timing.kernel_latency}));
}

bool is_complete(const context_state& context, time_point completion_time) {
  return now() >= completion_time + context.get_timing().completion_latency;
}

void wait_for_gpu(const context_state& context, time_point completion_time) {
  ++get_thread_state().wait_count;
  advance_host_time(context.get_timing().event_query_cost);
  advance_clock_to(std::min(completion_time, context.resources.fault_time) +
                   context.get_timing().completion_latency);
}

void block_until(time_point time) {
  if (time <= now()) return;
  ++get_thread_state().wait_count;
  advance_clock_to(time);
}

}  // namespace sim::detail
