#pragma once

#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/error/advice.hpp>
#include <gputime/detail/error/status_traits.hpp>
#include <gputime/error.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>

#define GPUTIME_DETAIL_SITE(expression) \
  ::gputime::detail::check_site { __FILE__, __LINE__, expression, GPUTIME_DETAIL_ARCHITECTURES }

namespace gputime::detail {

/// The source location of a check.
struct check_site {
  const char* file;
  int line;
  const char* expression;
  const char* architectures;  ///< The value of `GPUTIME_DETAIL_ARCHITECTURES`.
};

/// When a status was observed, which determines the operation that it is attributed to.
enum class check_phase : std::uint8_t { api_call, before_launch, at_launch, after_synchronization };

/// Returns a sentence that says which operation caused `failure`, or "" if it was the checked API
/// call itself.
inline const char* describe_error_origin(const failure_info& failure, check_phase phase) {
  const bool is_fault = is_kernel_fault(failure.cuda_code);
  if (is_fault && phase == check_phase::after_synchronization) {
    return "This launch faulted while it ran.";
  }
  if (is_fault) {
    return "An earlier kernel faulted, and this call only detected it. To identify the kernel, run "
           "with GPUTIME_SYNC=on or under compute-sanitizer.";
  }
  // A runtime that cannot initialize returns that error from every call, even the first.
  const bool is_initialization_error = failure.cuda_code == cudaErrorInsufficientDriver ||
                                       failure.cuda_code == cudaErrorStubLibrary ||
                                       failure.cuda_code == cudaErrorNoDevice;
  if (phase == check_phase::before_launch && !is_initialization_error) {
    return "The error was already pending before this launch: an earlier, unchecked call set it.";
  }
  if (phase == check_phase::after_synchronization &&
      failure.cuda_code == cudaErrorStreamCaptureUnsupported) {
    return "GPUTIME_SYNC cannot synchronize while a non-blocking stream is being captured. Disable "
           "it around the capture with gputime::sync_after_launch(false).";
  }
  return phase == check_phase::api_call ? "" : "This launch failed.";
}

/// Returns text such as "cudaErrorInvalidValue (invalid argument) on device 0". A negative `device`
/// is unknown, and is omitted.
inline std::string format_error_summary(const failure_info& failure, int device) {
  return failure.name + " (" + failure.description + ')' +
         (device >= 0 ? " on device " + std::to_string(device) : "");
}

/// Builds the exception for a failed check: its location, summary, origin and advice.
inline error make_check_error(const failure_info& failure, const check_site& site,
                              check_phase phase) {
  const int device = get_current_device().value_or(-1);
  std::string message = std::string{site.file} + ':' + std::to_string(site.line) + ": " +
                        site.expression + "\n  " + format_error_summary(failure, device);
  for (const std::string& line :
       {std::string{describe_error_origin(failure, phase)},
        get_error_advice(failure.cuda_code, device, phase == check_phase::at_launch,
                         site.architectures)}) {
    if (!line.empty()) message += "\n  " + line;
  }
  return error{message,
               {site.file, site.line, site.expression, failure.code, failure.name, device}};
}

}  // namespace gputime::detail
