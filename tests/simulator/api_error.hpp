// How a simulated API call fails: with a status, or by aborting the process.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>

namespace sim::detail {

/// Thrown inside an API call to make it return `status`. The driver and the runtime use the same
/// numeric codes.
struct api_error {
  CUresult status;
};

/// Throws `api_error` with `status` unless `condition` is true.
inline void require(bool condition, CUresult status) {
  if (!condition) throw api_error{status};
}

/// Returns the name of the API function that the calling thread is executing.
const char* get_current_function_name();

/// Prints `reason` after the current function's name, and aborts. Use it for behavior that CUDA
/// leaves undefined, which might appear to work on a real GPU.
[[noreturn]] inline void abort_on_undefined_behavior(const char* reason) {
  static_cast<void>(
      std::fprintf(stderr, "simulated GPU: %s %s\n", get_current_function_name(), reason));
  std::abort();
}

}  // namespace sim::detail
