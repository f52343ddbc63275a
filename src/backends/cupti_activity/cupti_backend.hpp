#pragma once

#include <gputime/detail/cuda/context.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>

#include "backends/cupti_activity/cupti_thread_backend.hpp"
#include "backends/cupti_activity/tracing_failure.hpp"
#include "core/shared_state.hpp"
#include "core/timing_backend.hpp"

namespace gputime::backends::cupti_activity {

class activity_tracer;

/// Times a region from CUPTI's activity records of the operations that it launched. docs/cupti.md
/// describes the method. Regions may open before `start`, and see no operation until then.
class cupti_backend final : public core::timing_backend, private window_source {
 public:
  explicit cupti_backend(core::shared_state& shared)
      : timing_backend{{.kind = backend_kind::cupti_activity, .observes_operations = true}},
        shared_{shared} {}

  /// Loads CUPTI and enables tracing, without initializing the driver. Call it at most once in a
  /// process, and never destroy this object afterwards. If tracing stops later, invocations are
  /// untimed, and some thread calls `on_failure` outside any CUDA call.
  /// @throws gputime::error Saying why CUPTI cannot be used.
  void start(failure_handler on_failure = {});
  [[nodiscard]] bool is_started() const noexcept { return tracer_ != nullptr; }

  // These two need `is_started`.
  /// See `callback_subscriber::enable_runtime_callbacks`.
  void enable_runtime_callbacks(bool prints_launches);
  void disable_after_fork() noexcept;

  core::thread_backend& create_thread_backend(core::measurement_sink& sink,
                                              support::thread_clock& /*clock*/) override {
    return threads_.emplace(traits, sink, static_cast<const window_source&>(*this));
  }

  poll_function begin_collection(const core::collection_request& request) override;

  /// A collection also waits for other work in the same buffers, which may be waiting for the
  /// caller.
  [[nodiscard]] duration get_snapshot_timeout() const noexcept override {
    return is_started() ? std::chrono::seconds{30} : duration::max();
  }

  void finish() override;
  void add_used_devices(std::set<int>& devices) const override;
  void add_unattributed_results(core::region_tree_merger& regions,
                                core::trace_builder& timeline) const override;
  void take_unattributed_results(core::region_tree_merger& regions,
                                 core::trace_builder& timeline) override;
  void describe(profile& result) const override;
  void reset() override;

 private:
  [[nodiscard]] std::optional<std::uint32_t> get_stream_id(const detail::context& context,
                                                           CUstream stream) const override;
  [[nodiscard]] launch_position get_launch_position() const override;
  [[nodiscard]] bool has_failed() const noexcept override;

  bool poll(activity_tracer& tracer, std::uint64_t required_buffer_count);
  std::optional<int> find_newly_faulted_device();

  core::shared_state& shared_;
  thread_backend_list threads_;
  std::atomic<activity_tracer*> tracer_{nullptr};
  std::set<const detail::context*> faulted_contexts_;  // Only `poll` uses it.
};

}  // namespace gputime::backends::cupti_activity
