#include "core/thread_recorder.hpp"

#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/detail/time_sample.hpp>

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <mutex>
#include <ranges>
#include <utility>
#include <vector>

#include "core/error_detection.hpp"
#include "core/frame_finalization.hpp"
#include "core/limits.hpp"
#include "support/reconstruct_object.hpp"

namespace gputime::core {

using detail::frame;
using detail::host_time;

thread_recorder::thread_recorder(shared_state& shared, nvtx_domain nvtx)
    : sink{shared.tracing},
      tree{shared, sink.lock, nvtx},
      backends{sink, clock},
      stack{*this, tree, sink.lock, nvtx},
      gpu_controller{shared, sink.lock, clock, tree, backends},
      shared_{shared},
      random_engine_{(shared.paths.get_added_count() + 1) * 2'654'435'761U} {}

duration thread_recorder::measure_host_cost(bool is_skipped) {
  constexpr int batch_size = 256;
  shared_state shared;
  if (is_skipped) shared.sampler.set_budget(1, {});
  const auto recorder = std::make_unique<thread_recorder>(shared, nvtx_domain{});
  const auto invoke_region = [&recorder] {
    recorder->close_region(recorder->open_region("region", nullptr, nullptr));
  };
  invoke_region();
  recorder->tree.get_root().children.front()->last_record->sampling.remaining_skips =
      std::numeric_limits<std::uint64_t>::max();
  duration min_cost = duration::max();
  for (int batch = 0; batch < 4; ++batch) {
    const host_time start_time = detail::get_host_time();
    for (int i = 0; i < batch_size; ++i) invoke_region();
    min_cost = std::min(min_cost, (detail::get_host_time() - start_time) / batch_size);
  }
  return min_cost;
}

frame& thread_recorder::open_frame(region_node& node, cudaStream_t stream,
                                   const detail::translation_unit_info* source, bool is_async) {
  frame& opened = stack.open(node, source, is_async);
  opened.kind = frame_kind::unmeasured;
  opened.stream = stream;
  opened.is_stream_destroyed = false;
  return opened;
}

frame& thread_recorder::open_region(std::string_view name, cudaStream_t stream,
                                    const detail::translation_unit_info* source, bool is_async) {
  // Read the clock first, so that gputime's own work does not hide that two regions are adjacent.
  const host_time entry_time =
      std::exchange(has_just_ended_measurement_, false) ? clock.now() : host_time{};
  if (has_unused_paths_.load(std::memory_order_relaxed)) free_unused_paths();
  const bool may_be_worker = shared_.observes_operations.load(std::memory_order_relaxed) &&
                             stack.top() == nullptr && shared_.find_outermost_parent != nullptr;
  region_node& parent = is_async        ? tree.get_root()
                        : may_be_worker ? shared_.find_outermost_parent(shared_, *this)
                                        : stack.get_current_parent();
  frame& opened = open_frame(tree.get_child(parent, name), stream, source, is_async);
  if (!try_skip_invocation(opened)) begin_invocation(opened, entry_time);
  return opened;
}

/// Counts an invocation that the budget leaves out. It reads no clock and takes no lock.
bool thread_recorder::try_skip_invocation(const frame& opened) {
  if (shared_.region_mode.load(std::memory_order_relaxed) != mode::on) return true;
  region_node& node = *opened.node;
  if (node.last_record == nullptr ||
      (!shared_.sampler.is_active() && node.last_record->history.get_mean_skip_count() == 0)) {
    return false;
  }

  cudaStream_t stream = opened.stream;
  region_record* record = node.last_record;
  const bool is_same_device =
      stream == nullptr ? record->device == no_device
                        : record->device != no_device &&
                              (shared_.has_single_device.load(std::memory_order_relaxed) ||
                               (stream == node.last_stream && !detail::is_default_stream(stream)));
  if (!is_same_device) {
    if (stream == nullptr || !shared_.is_cuda_usable()) return false;
    const auto* context =
        detail::context::from_handle(detail::context::get_stream_context_handle(stream));
    record = node.find_record(context != nullptr ? context->get_device() : no_device);
  }
  const std::uint64_t remaining_skips =
      record != nullptr ? record->sampling.remaining_skips.load(std::memory_order_relaxed) : 0;
  if (remaining_skips == 0) return false;
  if (stream != nullptr && shared_.capture_backend.load(std::memory_order_relaxed) != nullptr &&
      shared_.is_cuda_usable() && detail::is_capturing(stream)) {
    return false;
  }
  record->sampling.remaining_skips.store(remaining_skips - 1, std::memory_order_relaxed);
  record->total_skipped.increment();
  return true;
}

/// `entry_time` is zero unless the caller has read the clock.
void thread_recorder::begin_invocation(frame& opened, host_time entry_time) {
  host_time now = entry_time != host_time{} && opened.stream != nullptr ? entry_time : clock.now();
  if (off_cpu_.is_stale(now)) {
    off_cpu_.take_sample(now);
    now = clock.now();
  }
  opened.attribution.is_enabled = shared_.observes_operations.load(std::memory_order_relaxed) &&
                                  opened.stack_depth <= max_stack_depth;
  if (opened.attribution.is_enabled) {
    opened.attribution.restart(opened.stream, activity);
  }
  support::reconstruct_object(opened.metadata);
  if (opened.stream == nullptr) {
    opened.kind = frame_kind::host;
    opened.record = &tree.get_record(*opened.node, no_device);
    opened.metadata.start_time = now;
  } else {
    gpu_controller.begin_measurement(opened, now);
  }
  opened.initial_off_cpu_time = off_cpu_.get_total();
  opened.is_published.store(true, std::memory_order_release);
}

void thread_recorder::close_region(frame& open) {
  stack.check_nesting(open);
  if (open.kind == frame_kind::unmeasured) return stack.remove(open);
  // After stop(), the program has had time to submit more work behind the end of the measurement.
  const bool is_running = open.is_gpu() && open.gpu.handle != nullptr && !open.gpu.is_stopped;
  end_invocation(open);
  thread_backend* const ending_backend =
      is_running && !open.gpu.untimed_reason ? open.gpu.backend : nullptr;
  stack.remove(open);
  has_just_ended_measurement_ = ending_backend != nullptr;
  if (ending_backend != nullptr) ending_backend->on_return_to_program(clock.now());
}

frame& thread_recorder::open_next_region(frame& open, std::string_view name) {
  if (has_unused_paths_.load(std::memory_order_relaxed)) free_unused_paths();
  stack.check_nesting(open);
  if (open.kind != frame_kind::unmeasured) end_invocation(open);
  cudaStream_t stream = open.stream;
  const detail::translation_unit_info* const source = open.source;
  const bool is_stream_destroyed = open.is_stream_destroyed;
  const bool is_async = open.is_async;
  const region_node& previous_node = *open.node;
  stack.remove(open);

  region_node& node = tree.get_child(*previous_node.parent, name);
  if (previous_node.is_overlapping()) node.mark_overlapping(previous_node.get_scope_depth());
  frame& opened = open_frame(node, stream, source, is_async);
  opened.is_stream_destroyed = is_stream_destroyed;
  if (is_stream_destroyed || !try_skip_invocation(opened)) {
    begin_invocation(opened, {});
  }
  return opened;
}

void thread_recorder::restart_invocations(const std::function<void()>& function) {
  std::vector<frame*> running_frames;
  for (frame* open = stack.top(); open != nullptr; open = open->enclosing_frame) {
    if (open->is_published && !(open->is_gpu() && open->gpu.is_stopped))
      running_frames.push_back(open);
  }
  for (frame* open : running_frames) end_invocation(*open);
  function();
  for (frame* open : running_frames | std::views::reverse) {
    const auto tag = open->metadata.tag;
    open->nested_count = 0;
    begin_invocation(*open, {});
    open->metadata.tag = tag;
  }
}

void thread_recorder::end_invocation(frame& open) {
  const host_time end_time =
      open.is_gpu() && !open.gpu.is_stopped ? gpu_controller.end_measurement(open) : clock.now();
  open.node->last_record = open.record;
  open.node->last_stream = open.stream;
  if (const duration host_duration = end_time - open.metadata.start_time;
      host_duration >= support::off_cpu_monitor::sampling_period) {
    off_cpu_.take_sample(clock.now());
    open.metadata.off_cpu_duration =
        std::clamp(off_cpu_.get_total() - open.initial_off_cpu_time, duration{}, host_duration);
  }

  const std::lock_guard guard{sink.lock};
  finalize_frame(open, end_time, sink, activity.thread_id, shared_.defers_invocations);
  if (shared_.sampler.is_active()) charge_to_budget(open, end_time);
  if (open.is_gpu()) {
    open.record->sampling.require_skips(open.record->history.get_mean_skip_count(),
                                        shared_.sampler.is_active(), random_engine_);
  }
}

/// With the lock.
void thread_recorder::charge_to_budget(const frame& closed, host_time end_time) {
  // Above this, the thread was descheduled or the queue was full, which the program would have
  // suffered anyway.
  constexpr duration max_cost = std::chrono::microseconds{15};
  constexpr duration max_uncalibrated_cost = std::chrono::microseconds{4};
  if (closed.is_gpu() && closed.gpu.backend->traits.times_replays) return;
  region_record& record = *closed.record;
  const host_time now = clock.now();

  // Opening a host region costs about as much as closing it.
  const duration close_cost = detail::clamp_to_zero(now - end_time);
  const duration open_cost =
      closed.is_gpu() ? closed.metadata.start_time - closed.gpu.entry_time : close_cost;
  const duration cost = std::min(open_cost + close_cost, max_cost);
  const std::optional<duration> stream_delay =
      closed.is_gpu() ? closed.gpu.backend->get_stream_delay(record.device) : std::nullopt;
  const duration min_cost = stream_delay.value_or(std::min(cost, max_uncalibrated_cost));

  const region_accumulator& results = record.accumulator;
  const duration mean_duration =
      std::max({results.gpu.get_mean(), results.provisional_mean, results.host.get_mean()});
  shared_.sampler.charge_invocation({now, std::max(cost, min_cost), min_cost, mean_duration,
                                     results.metrics.calls - results.pending_count},
                                    record.sampling, random_engine_);
}

void thread_recorder::tag_region(frame& open, std::int64_t number) {
  open.metadata.tag = number;
  stack.get_nvtx_domain().emit_mark(open.node->nvtx_name, number);
}

/// Calls `visitor` on each open GPU invocation, with the lock.
template <class Visitor>
void thread_recorder::visit_gpu_frames(const Visitor& visitor) {
  const std::lock_guard guard{sink.lock};
  for (frame& open : stack.get_frames()) {
    if (open.is_published && open.is_gpu() && !open.gpu.is_submitted) visitor(open);
  }
}

void thread_recorder::on_check_failed(int code, const char* error_name) {
  visit_gpu_frames([&](frame& open) { mark_failed(open, code, error_name); });
}

void thread_recorder::on_error_cleared(int code, const char* error_name) {
  visit_gpu_frames([&](frame& open) { handle_cleared_error(open, code, error_name); });
}

void thread_recorder::on_stream_destroy(cudaStream_t stream) {
  // Innermost first, so that each ends before the regions around it.
  for (frame* open = stack.top(); open != nullptr; open = open->enclosing_frame) {
    gpu_controller.on_stream_destroy(*open, stream);
  }
  for (frame& open : stack.get_frames()) {
    if (open.node != nullptr && open.stack_depth == 0)
      gpu_controller.on_stream_destroy(open, stream);
  }
}

void thread_recorder::close_from_other_thread(frame& open) {
  if (!open.is_async) open.node->mark_overlapping(open.node->depth - 1);
  if (open.kind != frame_kind::unmeasured) {
    const host_time end_time = open.is_gpu() ? gpu_controller.end_measurement_on_other_thread(open)
                                             : detail::get_host_time();
    const std::lock_guard guard{sink.lock};
    finalize_frame(open, end_time, sink, activity.thread_id, shared_.defers_invocations);
  }
  stack.remove_from_other_thread(open);
}

void thread_recorder::detach_thread() noexcept {
  {
    const std::lock_guard guard{sink.lock};
    for (thread_backend* backend : backends) backend->on_thread_exit();
  }
  off_cpu_ = {};
  is_attached_ = false;
}

bool thread_recorder::try_attach_thread() noexcept {
  const std::lock_guard guard{sink.lock};  // See `can_free_paths`.
  // A timer on the heap may have outlived the previous thread.
  if (is_attached_ || !stack.try_clear()) return false;
  is_attached_ = true;
  activity.last_kernel_stream = nullptr;
  activity.thread_id = static_cast<std::uint64_t>(::gettid());
  return true;
}

}  // namespace gputime::core
