#pragma once

#include <gputime/detail/benchmark/measurement_error.hpp>
#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/error/advice.hpp>
#include <gputime/detail/error/error_message.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/error/failure_baseline.hpp>
#include <gputime/detail/error/status_traits.hpp>

#include <cuda_runtime_api.h>

#include <string>

namespace gputime::detail {

/// Throws `gputime::error` if the measured code fails, whether or not it checks its own calls.
class GPUTIME_MAY_THROW GPUTIME_LOCAL failure_monitor {
 public:
  explicit failure_monitor(context& monitored_context) : context_{monitored_context} {
    throw_on_failure(get_driver().synchronize_context(),
                     "the device had failed before the measurement");
  }

  /// Returns the error that the program had left pending, which remains pending.
  [[nodiscard]] cudaError_t get_initial_error() const noexcept {
    return baseline_.get_initial_error();
  }

  /// Checks the callback that has just returned. `callback_name`, such as "the body", is used in
  /// error messages.
  void check_callback(const char* callback_name) {
    if (!context_.is_alive()) {
      throw_error(make_measurement_error(std::string{callback_name} + " reset the device"));
    }
    if (baseline_.has_failed_check()) {
      throw_error(make_measurement_error(std::string{"a check failed in "} + callback_name));
    }
    const cudaError_t status = baseline_.get_new_error();
    if (status != cudaSuccess) {
      throw_on_failure(status, std::string{"a CUDA call failed in "} + callback_name);
    }
    // If the callback cleared the initial error, a recurrence of that error must count as new.
    if (get_initial_error() != cudaSuccess) baseline_ = failure_baseline{};
  }

  /// Waits for all work on the device, and throws if any of it failed.
  void synchronize_device() const {
    throw_on_failure(get_driver().synchronize_context(), "the work failed on the device");
  }

 private:
  template <class Status, class Text>
  void throw_on_failure(Status status, const Text& description) const {
    if (status == status_traits<Status>::success) return;
    const failure_info failure = status_traits<Status>::consume_failure(status);
    const int device = context_.get_device();
    std::string message = std::string{description} + "\n  " + format_error_summary(failure, device);
    const std::string advice = get_error_advice(failure.cuda_code, device, false, "");
    if (!advice.empty()) message += "\n  " + advice;
    throw_error(make_measurement_error(message, {{}, 0, {}, failure.code, failure.name, device}));
  }

  context& context_;
  failure_baseline baseline_;
};

}  // namespace gputime::detail
