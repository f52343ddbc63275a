#pragma once

#include <gputime/detail/benchmark/context_barrier.hpp>
#include <gputime/detail/benchmark/failure_monitor.hpp>
#include <gputime/detail/benchmark/l2_flusher.hpp>
#include <gputime/detail/cuda/event_lease.hpp>
#include <gputime/detail/event_timing/calibration_stream.hpp>
#include <gputime/measurement.hpp>

#include <cstddef>
#include <mutex>
#include <optional>

namespace gputime::detail {

/// The stream on which bodies run, its events, and the steps that make up a run. Events are
/// identified by index. The context must be current.
class GPUTIME_MAY_THROW GPUTIME_LOCAL benchmark_stream {
 public:
  benchmark_stream(context& owning_context, const measure_options& options, std::size_t event_count)
      : options_{options},
        monitor_{owning_context},
        stream_{create_stream(owning_context, options.stream)},
        lease_{owning_context, event_count},
        barrier_{owning_context, stream_.get_handle()} {
    if (options.l2 == cache::cold) l2_flusher_.emplace(owning_context);
  }
  /// Synchronizes, because after a failure queued work may still use memory that the caller is
  /// about to free.
  ~benchmark_stream() {
    if (!get_context().is_alive()) return;
    set_barrier_enabled(true);
    join_streams();
    synchronize();
  }
  benchmark_stream(const benchmark_stream&) = delete;
  benchmark_stream& operator=(const benchmark_stream&) = delete;

  [[nodiscard]] context& get_context() const noexcept { return lease_.get_context(); }
  [[nodiscard]] const failure_monitor& get_failure_monitor() const noexcept { return monitor_; }
  [[nodiscard]] bool can_join_streams() const noexcept { return barrier_.is_supported(); }
  /// Whether `enqueue_setup` synchronizes the device, whatever the setup function does.
  [[nodiscard]] bool has_synchronizing_setup() const noexcept { return l2_flusher_.has_value(); }

  /// Sets whether the steps below involve the other streams of the context. They do by default.
  void set_barrier_enabled(bool is_enabled) noexcept { barrier_.set_enabled(is_enabled); }

  /// Submits the setup function's work and the L2 flush.
  void enqueue_setup() {
    if (options_.setup) {
      invoke_callback(options_.setup, "the setup function");
      join_streams();
    }
    if (l2_flusher_) {
      synchronize_device();
      l2_flusher_->enqueue_flush(stream_.get_handle());
    }
    // An event pair immediately after a copy measures several microseconds too much.
    if (options_.setup || l2_flusher_) stream_.launch_empty_kernel();
  }

  /// Records the event `start_index`, and makes every stream wait for it.
  void begin_run(std::size_t start_index) const {
    record_event(start_index);
    barrier_.fork_streams(lease_.events[start_index]);
  }
  void invoke_body(const stream_work& body) { invoke_callback(body, "the body"); }
  /// Records the event `end_index` after the work of every stream.
  void end_run(std::size_t end_index) const {
    join_streams();
    record_event(end_index);
  }

  void launch_blocking_kernel(duration blocking_time) const {
    stream_.launch_spin_kernel(blocking_time);
  }
  void launch_reference_kernel() const { stream_.launch_reference_kernel(); }

  void record_event(std::size_t index) const {
    const CUresult status = get_driver().record_event(lease_.events[index], stream_.get_handle());
    // If a kernel has faulted, this throws a more informative error.
    if (status != CUDA_SUCCESS) synchronize_device();
    require_success(status);
  }
  [[nodiscard]] bool is_pending(std::size_t index) const noexcept {
    return is_event_pending(lease_.events[index]);
  }
  [[nodiscard]] duration get_elapsed_time(std::size_t start_index, std::size_t end_index) const {
    return lease_.get_elapsed_time(start_index, end_index);
  }

  /// Ignores a failure, which the next `synchronize_device` reports.
  void synchronize() const noexcept { get_driver().synchronize_stream(stream_.get_handle()); }
  void synchronize_device() const { monitor_.synchronize_device(); }

 private:
  /// Uses `borrowed_stream` unless it is null. A new stream is a blocking stream, so that work on
  /// the legacy default stream is timed even without the `context_barrier`.
  static calibration_stream create_stream(context& owning_context, CUstream borrowed_stream) {
    const std::lock_guard lock{owning_context.setup_mutex};
    return calibration_stream{owning_context, CU_STREAM_DEFAULT, borrowed_stream};
  }

  void join_streams() const noexcept { barrier_.join_streams(); }

  void invoke_callback(const stream_work& callback, const char* callback_name) {
    callback(stream_.get_handle());
    monitor_.check_callback(callback_name);
  }

  const measure_options& options_;
  failure_monitor monitor_;
  calibration_stream stream_;
  event_lease lease_;
  context_barrier barrier_;
  std::optional<l2_flusher> l2_flusher_;
};

}  // namespace gputime::detail
