#pragma once

#include <memory>
#include <mutex>

#include "core/internal_activity_scope.hpp"
#include "core/recorder_pool.hpp"
#include "core/shared_state.hpp"
#include "output/publish.hpp"
#include "session/backend_selector.hpp"
#include "session/checkpoint_writer.hpp"
#include "session/profile_collector.hpp"
#include "session/profiler_interface.hpp"
#include "session/system_monitor.hpp"
#include "support/periodic_task.hpp"

namespace gputime::session {

/// Releases the calling thread's lock if it stays held, as when a signal handler has interrupted a
/// region and ends the process.
void unlock_interrupted_recorder() noexcept;

/// Where the session asks for handlers of the process's end to be installed.
struct lifetime_hooks {
  void (*on_context_found)();      ///< See `core::shared_state`.
  void (*on_context_created)();    ///< Likewise.
  void (*on_recording_started)();  ///< There may now be results to lose. It can be called again.
  /// A failed check is about to throw, and the report must still be written if nothing catches
  /// that.
  void (*on_check_failed)() noexcept;
};

/// The process's one profiler. It routes each call to the calling thread's recorder, holds the
/// settings and schedules output. It is never destroyed.
class profiler_session final : public profiler_interface {
 public:
  /// `parent` is the inherited session, in a forked child.
  profiler_session(settings initial, lifetime_hooks hooks, profiler_session* parent = nullptr);

  frame* open_region(std::string_view name, cudaStream_t stream,
                     const detail::translation_unit_info* source) noexcept override;
  frame* open_async_region(std::string_view name, cudaStream_t stream,
                           const detail::translation_unit_info* source) noexcept override;
  void close_region(frame& open) noexcept override;
  frame* open_next_region(frame& open, std::string_view name) noexcept override;
  void stop_region(frame& open) noexcept override;
  void add_region_stream(frame& open, cudaStream_t stream) noexcept override;
  void tag_region(frame& open, std::int64_t number) noexcept override;
  void add_region_work(frame& open, double bytes, double flops) noexcept override;

  void attach_to_program(bool prints_launches) noexcept override;
  frame* open_nvtx_range(std::string_view name) noexcept override;
  void discard_warm_up() noexcept override;

  profile take_snapshot() override { return collector_.take_snapshot(); }
  profile take_snapshot_and_reset() override { return collector_.take_snapshot_and_reset(); }
  void reset() override { collector_.reset(); }
  settings get_settings() override;
  void configure(const settings& requested) override;

  void on_check_failed(int code, const char* error_name) noexcept override;
  void on_error_cleared(int code, const char* error_name) noexcept override;
  std::unique_ptr<detail::stopwatch_timer> start_stopwatch(detail::context& stream_context,
                                                           CUstream_st* stream) override;
  void set_internal_activity(bool is_internal) noexcept override {
    core::internal_activity_scope::is_active = is_internal;
  }
  void on_first_launch() noexcept override;
  void on_prewarm_begin() noexcept override;
  void on_prewarm_workers_started() noexcept override;
  void on_context_prewarmed(detail::context& prewarmed_context) override;
  int on_device_reset(int device, int (*real_reset)()) noexcept override;
  void on_stream_destroy(CUstream_st* stream) noexcept override;

  void on_first_context() noexcept;

  // Exit has two steps: the first needs CUDA, and the second makes no CUDA call.
  void collect_at_exit() noexcept;
  void write_at_exit() noexcept;

  /// Both steps, for a process that ends abnormally. `reason` becomes `profile::partial`.
  void write_partial_report(const char* reason) noexcept;

  // Around fork(). The child gets an empty session of its own.
  void prepare_for_fork() { settings_mutex_.lock(); }
  void resume_parent_after_fork() { settings_mutex_.unlock(); }
  profiler_session* create_child_session();

 private:
  template <bool IsAsync>
  frame* open_timer(std::string_view name, cudaStream_t stream,
                    const detail::translation_unit_info* source) noexcept;
  void apply_settings(const settings& valid_settings);
  [[gnu::cold]] void finalize_backend_selection();
  [[gnu::cold, gnu::noinline]] void attach_calling_thread();
  void run_background_work();
  void write_outputs(output::write_trigger trigger, const char* partial_reason = nullptr);

  const lifetime_hooks hooks_;
  profiler_session* const parent_;  // Timers that were opened in it may still close here.
  core::shared_state shared_;
  core::recorder_pool recorders_{shared_};
  std::mutex settings_mutex_;  // Guards `settings_`, and serializes changes to `selector_`.
  settings settings_;
  backend_selector selector_{shared_, settings_mutex_};
  system_monitor monitor_;
  profile_collector collector_{shared_, recorders_, selector_, monitor_};

  std::mutex output_mutex_;
  bool has_written_at_exit_ = false;
  checkpoint_writer checkpoints_;  // With `output_mutex_`.
  support::periodic_task interval_task_;
  support::periodic_task background_task_{[this] { run_background_work(); }};
};

}  // namespace gputime::session
