#include "session/profiler_session.hpp"

#include <gputime/detail/event_timing/context_calibration.hpp>
#include <gputime/detail/process_state.hpp>
#include <gputime/device.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "config/environment.hpp"
#include "core/worker_attribution.hpp"
#include "output/destination.hpp"
#include "support/exception_logging.hpp"

namespace gputime::session {
namespace {

using core::thread_recorder;
using support::invoke_and_log_exceptions;

// How long an exit or a device reset waits for a GPU that is still busy, and an abnormal exit.
constexpr std::chrono::seconds shutdown_timeout{1};
constexpr std::chrono::milliseconds abnormal_exit_timeout{100};

bool is_on_owning_thread(const detail::frame& open) noexcept {
  return &open.owner == thread_recorder::current;
}

/// Calls `function` with the calling thread's recorder, if it has one.
template <class Function>
void invoke_with_recorder(const Function& function) noexcept {
  if (thread_recorder* recorder = thread_recorder::current) {
    invoke_and_log_exceptions([&] { function(*recorder); });
  }
}

}  // namespace

void unlock_interrupted_recorder() noexcept {
  invoke_with_recorder([](auto& recorder) { recorder.sink.lock.force_unlock_after_timeout(); });
}

profiler_session::profiler_session(settings initial, lifetime_hooks hooks, profiler_session* parent)
    : hooks_{hooks}, parent_{parent}, interval_task_{[this] {
        invoke_and_log_exceptions([this] {
          collector_.collect_results({}, duration::zero());
          write_outputs(output::write_trigger::interval, "interval");
        });
      }} {
  shared_.find_outermost_parent = core::find_outermost_parent;
  shared_.on_context_found = hooks.on_context_found;
  shared_.on_context_created = hooks.on_context_created;
  if (parent == nullptr) {
    apply_settings(initial);
    return;
  }
  if (selector_.inherit_after_fork(parent->selector_)) initial.clock = gpu_clock::events;
  shared_.is_cuda_shut_down = detail::context::get_newest() != nullptr;
  // A child that only calls exec must not gain a thread, so its first region starts the interval.
  const std::optional<duration> interval = std::exchange(initial.interval, std::nullopt);
  apply_settings(initial);
  settings_.interval = interval;
}

profiler_session* profiler_session::create_child_session() {
  shared_.is_inherited = true;
  recorders_.abandon_calling_thread();
  return new profiler_session{settings_, hooks_, this};
}

template <bool IsAsync>
detail::frame* profiler_session::open_timer(std::string_view name, cudaStream_t stream,
                                            const detail::translation_unit_info* source) noexcept {
  if (shared_.region_mode.load(std::memory_order_relaxed) == mode::off) return nullptr;
  frame* opened = nullptr;
  invoke_and_log_exceptions([&] {
    if (!selector_.is_final() && stream != nullptr && source != &core::nvtx_range_source) {
      finalize_backend_selection();
    }
    if (thread_recorder::current == nullptr) attach_calling_thread();
    opened = &thread_recorder::current->open_region(name, stream, source, IsAsync);
  });
  return opened;
}

detail::frame* profiler_session::open_region(std::string_view name, cudaStream_t stream,
                                             const detail::translation_unit_info* source) noexcept {
  return open_timer<false>(name, stream, source);
}

detail::frame* profiler_session::open_async_region(
    std::string_view name, cudaStream_t stream,
    const detail::translation_unit_info* source) noexcept {
  return open_timer<true>(name, stream, source);
}

void profiler_session::attach_calling_thread() {
  recorders_.attach_calling_thread();
  if (parent_ != nullptr) interval_task_.set_period(get_settings().interval);
  if (shared_.region_mode == mode::on) hooks_.on_recording_started();
  output::replace_stale_files(get_settings(), parent_ != nullptr);
}

void profiler_session::close_region(frame& open) noexcept {
  invoke_and_log_exceptions([&] {
    if (is_on_owning_thread(open)) return open.owner.close_region(open);
    thread_recorder& owner = open.owner;
    if (owner.is_inherited()) return;
    owner.close_from_other_thread(open);
    recorders_.offer_for_reuse(owner);
  });
}

detail::frame* profiler_session::open_next_region(frame& open, std::string_view name) noexcept {
  if (!is_on_owning_thread(open)) {
    cudaStream_t stream = open.stream;
    const detail::translation_unit_info* const source = open.source;
    const bool is_async = open.is_async;
    close_region(open);
    return is_async ? open_async_region(name, stream, source) : open_region(name, stream, source);
  }
  frame* opened = nullptr;
  invoke_and_log_exceptions([&] { opened = &open.owner.open_next_region(open, name); });
  return opened;
}

void profiler_session::stop_region(frame& open) noexcept {
  if (open.owner.is_inherited()) return;
  invoke_and_log_exceptions(
      [&] { open.owner.gpu_controller.stop_measurement(open, is_on_owning_thread(open)); });
}

void profiler_session::add_region_stream(frame& open, cudaStream_t stream) noexcept {
  if (open.owner.is_inherited()) return;
  core::gpu_measurement_controller& controller = open.owner.gpu_controller;
  if (!is_on_owning_thread(open)) return controller.add_stream_on_other_thread(open, stream);
  invoke_and_log_exceptions([&] { controller.add_stream(open, stream); });
}

void profiler_session::tag_region(frame& open, std::int64_t number) noexcept {
  if (!open.owner.is_inherited()) open.owner.tag_region(open, number);
}

void profiler_session::add_region_work(frame& open, double bytes, double flops) noexcept {
  if (std::isfinite(bytes) && bytes > 0) open.metadata.bytes += bytes;
  if (std::isfinite(flops) && flops > 0) open.metadata.flops += flops;
}

void profiler_session::attach_to_program(bool prints_launches) noexcept {
  invoke_and_log_exceptions([&] {
    finalize_backend_selection();
    selector_.attach_to_program(prints_launches);
    monitor_.prepare_to_watch();
    const std::lock_guard lock{output_mutex_};
    checkpoints_.enable(parent_ != nullptr);
    background_task_.set_period(checkpoint_writer::poll_period);
  });
}

void profiler_session::run_background_work() {
  invoke_and_log_exceptions([this] {
    collector_.watch_devices();
    const std::lock_guard lock{output_mutex_};
    if (has_written_at_exit_) return;
    checkpoints_.write_if_due([this] { return collector_.build_checkpoint(); },
                              get_settings().output);
  });
}

void profiler_session::discard_warm_up() noexcept {
  invoke_and_log_exceptions([this] {
    if (thread_recorder::current == nullptr) return reset();
    thread_recorder::current->restart_invocations([this] { reset(); });
  });
}

detail::frame* profiler_session::open_nvtx_range(std::string_view name) noexcept {
  // A range names no stream, so only its operations can time it.
  if (!shared_.observes_operations) return open_region(name, nullptr, nullptr);
  return open_region(name, cudaStreamLegacy, &core::nvtx_range_source);
}

settings profiler_session::get_settings() {
  const std::lock_guard lock{settings_mutex_};
  return settings_;
}

void profiler_session::configure(const settings& requested) try {
  apply_settings(config::validate_settings(requested));
  output::replace_stale_files(get_settings(), parent_ != nullptr);
} catch (...) {
  throw;  // An exception that nothing catches unwinds nothing, and the report needs the lock.
}

void profiler_session::apply_settings(const settings& valid_settings) {
  const std::lock_guard lock{settings_mutex_};
  selector_.apply_settings(valid_settings);
  settings_ = valid_settings;
  shared_.tracing.is_enabled =
      settings_.trace || std::ranges::any_of(settings_.output, output::is_trace_destination);
  shared_.region_mode = settings_.regions;
  detail::get_process_state().regions_disabled = settings_.regions == mode::off;
  interval_task_.set_period(settings_.interval);
}

void profiler_session::finalize_backend_selection() {
  if (shared_.region_mode != mode::on) return;
  const std::lock_guard lock{settings_mutex_};
  selector_.finalize_selection();
  output::replace_stale_files(settings_, parent_ != nullptr);
  hooks_.on_recording_started();
}

void profiler_session::on_check_failed(int code, const char* error_name) noexcept {
  if (shared_.region_mode == mode::on) invoke_and_log_exceptions(hooks_.on_recording_started);
  hooks_.on_check_failed();
  invoke_with_recorder([&](auto& recorder) { recorder.on_check_failed(code, error_name); });
}

void profiler_session::on_error_cleared(int code, const char* error_name) noexcept {
  invoke_with_recorder([&](auto& recorder) { recorder.on_error_cleared(code, error_name); });
}

std::unique_ptr<detail::stopwatch_timer> profiler_session::start_stopwatch(
    detail::context& stream_context, CUstream_st* stream) {
  if (detail::get_process_state().observer == nullptr || !shared_.is_cuda_usable() ||
      detail::is_capturing(stream)) {
    return nullptr;
  }
  if (thread_recorder::current == nullptr) attach_calling_thread();
  return selector_.start_stopwatch(*thread_recorder::current, stream_context, stream);
}

// Starting CUPTI waits for running kernels, and this one may run until the program ends.
void profiler_session::on_first_launch() noexcept {
  invoke_and_log_exceptions([this] {
    if (get_settings().clock == gpu_clock::cupti) finalize_backend_selection();
  });
}

void profiler_session::on_prewarm_begin() noexcept {
  invoke_and_log_exceptions([this] { finalize_backend_selection(); });
  if (shared_.region_mode == mode::on && shared_.is_cuda_usable()) selector_.attach_callbacks();
}

void profiler_session::on_prewarm_workers_started() noexcept {
  if (shared_.region_mode != mode::on) return;
  invoke_and_log_exceptions([this] { monitor_.sample_baselines(); });
}

void profiler_session::on_context_prewarmed(detail::context& prewarmed_context) {
  hooks_.on_context_found();
  monitor_.mark_prewarmed(prewarmed_context.get_device());
  if (shared_.region_mode == mode::on) selector_.prepare_context(prewarmed_context);
}

void profiler_session::on_first_context() noexcept {
  shared_.has_single_device = detail::get_device_count() == 1;
}

int profiler_session::on_device_reset(int device, int (*real_reset)()) noexcept {
  if (!shared_.is_cuda_usable() || detail::context::get_newest() == nullptr) return real_reset();
  detail::context* primary_context = nullptr;
  invoke_and_log_exceptions([&] {
    if (collector_.collect_results({device, true}, shutdown_timeout)) {
      collector_.calibrate_devices(device);
    }
    primary_context = detail::context::get_primary(device);
    if (primary_context != nullptr) detail::wait_for_background_calibration(*primary_context);
  });
  const auto lock = collector_.block_collection();
  const int status = real_reset();
  if (status == cudaSuccess && primary_context != nullptr) primary_context->mark_destroyed();
  return status;
}

void profiler_session::on_stream_destroy(CUstream_st* stream) noexcept {
  if (stream == nullptr || detail::is_default_stream(stream)) return;
  invoke_with_recorder([&](auto& recorder) { recorder.on_stream_destroy(stream); });
  for (core::timing_backend* backend : selector_.get_backends()) backend->on_stream_destroy(stream);
}

void profiler_session::collect_at_exit() noexcept {
  unlock_interrupted_recorder();
  collector_.collect_final_results(shutdown_timeout);
}

void profiler_session::write_at_exit() noexcept {
  unlock_interrupted_recorder();
  invoke_and_log_exceptions([this] { write_outputs(output::write_trigger::exit); });
}

void profiler_session::write_partial_report(const char* reason) noexcept {
  collector_.collect_final_results(abnormal_exit_timeout);
  invoke_and_log_exceptions([&] { write_outputs(output::write_trigger::exit, reason); });
}

void profiler_session::write_outputs(output::write_trigger trigger, const char* partial_reason) {
  const std::lock_guard lock{output_mutex_};
  if (has_written_at_exit_) return;
  has_written_at_exit_ = trigger == output::write_trigger::exit;
  profile data = collector_.build_report(has_written_at_exit_ && partial_reason == nullptr);
  if (partial_reason != nullptr) data.partial = partial_reason;
  // So that `gputime run` never replaces these files with an older checkpoint.
  if (!has_written_at_exit_ || data.regions.empty())
    checkpoints_.write_profile(data, get_settings().output);
  if (data.regions.empty()) {
    if (parent_ != nullptr || shared_.region_mode != mode::on) return;
    // Prints no empty table, but replaces any file of an earlier run.
    trigger = output::write_trigger::interval;
  }
  output::publish_profile(data, get_settings().output, trigger, parent_ != nullptr);
}

}  // namespace gputime::session
