#pragma once

#include <atomic>
#include <cstdint>

#include "backends/cupti_activity/activity_processor.hpp"
#include "backends/cupti_activity/buffer_pool.hpp"
#include "backends/cupti_activity/launch_sequence.hpp"
#include "backends/cupti_activity/tracing_failure.hpp"
#include "core/shared_state.hpp"
#include "core/timing_backend.hpp"
#include "intercept/cupti_callback/callback_listener.hpp"

namespace gputime::backends::cupti_activity {

/// Has the core attribute each launch to open invocations, and logs it in their threads.
class launch_listener final : public intercept::cupti_callback::callback_listener {
 public:
  /// `backend` creates `cupti_thread_backend`s.
  launch_listener(core::timing_backend& backend, const core::shared_state& shared,
                  const buffer_pool& buffers, launch_sequence& sequence,
                  activity_processor& processor, tracing_failure& failure)
      : backend_{backend},
        shared_{shared},
        buffers_{buffers},
        sequence_{sequence},
        processor_{processor},
        failure_{failure} {}

  void on_launch_enter(std::uint32_t correlation_id) override;
  void on_launch_exit(const intercept::cupti_callback::observed_launch& launch,
                      int device) override;
  void on_launch_error(int status, int device) override;
  void on_code_loaded(duration elapsed) override;
  void on_context_created() override { shared_.on_context_created(); }
  void on_fatal_error() override { failure_.set_reason(tracing_failure::fatal_error); }

  /// The correlation id of the latest launch outside every region.
  [[nodiscard]] std::uint32_t get_last_unattributed_id() const noexcept {
    return last_unattributed_id_;
  }

 private:
  void log_launch(launch_entry launch, int device);

  core::timing_backend& backend_;
  const core::shared_state& shared_;
  const buffer_pool& buffers_;
  launch_sequence& sequence_;
  activity_processor& processor_;
  tracing_failure& failure_;
  alignas(64) std::atomic<std::uint32_t> last_unattributed_id_{0};
};

}  // namespace gputime::backends::cupti_activity
