#pragma once

#include <gputime/detail/operation_observer.hpp>

#include "backends/cuda_event/callback_controller.hpp"
#include "backends/cuda_event/observed_operation.hpp"
#include "core/shared_state.hpp"
#include "core/timing_backend.hpp"

namespace gputime::backends::cuda_event {

/// Receives the program's CUDA calls from the linker wrappers and from CUPTI's callbacks, and
/// passes the outermost of nested ones to the calling thread's backend.
class call_observer final : public detail::operation_observer {
 public:
  /// `backend` is told of the streams that a library destroys.
  call_observer(const core::shared_state& shared, core::timing_backend& backend)
      : shared_{shared}, backend_{backend} {}

  // For the wrappers.
  void on_call_enter(const detail::observed_call& call,
                     detail::call_source source) noexcept override;
  void on_call_exit(bool has_succeeded) noexcept override;

  /// Attaches CUPTI if the settings allow it. It may wait for running kernels.
  void attach_callbacks() noexcept;

  /// The calling thread has submitted only calibration work, and has waited for it.
  static void on_calibration_end() noexcept;

 private:
  /// For the callbacks, whose calls can lose their exit and so are not counted as a level of
  /// nesting.
  class callback_source final : public detail::operation_observer {
   public:
    explicit callback_source(call_observer& observer) : observer_{observer} {}
    void on_call_enter(const detail::observed_call& call,
                       detail::call_source source) noexcept override;
    void on_call_exit(bool has_succeeded) noexcept override;

   private:
    call_observer& observer_;
  };

  void enter_call(const detail::observed_call& call, detail::call_source source);
  void exit_call(bool has_succeeded);
  void account_operation(const observed_operation& operation) noexcept;
  duration adjust_callbacks(bool is_device_idle) noexcept;

  const core::shared_state& shared_;
  core::timing_backend& backend_;
  callback_source callback_source_{*this};

 public:
  callback_controller callbacks{callback_source_};
};

}  // namespace gputime::backends::cuda_event
