#pragma once

#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/export.hpp>

#include <cuda_runtime_api.h>

#include <string>

namespace gputime::detail {

/// A failure status of any CUDA library, in a common representation.
struct failure_info {
  int code = 0;
  std::string name;
  std::string description;
  int cuda_code = 0;  ///< The CUDA error code to which the same advice applies, or 0.
};

/// Specialized for each status type that GPUTIME_CHECK accepts. A specialization provides the
/// constant `success`, and `consume_failure`, which describes a status and clears it if it is
/// pending.
template <class Status>
struct status_traits {
  static_assert(sizeof(Status) == 0,
                "GPUTIME_CHECK takes a cudaError_t or a CUresult. For a cuBLAS or cuSPARSE status, "
                "include <gputime/with/cublas.hpp> or <gputime/with/cusparse.hpp>.");
};

template <>
struct status_traits<cudaError_t> {
  static constexpr cudaError_t success = cudaSuccess;
  GPUTIME_LOCAL static failure_info consume_failure(cudaError_t status) {
    // Clears the error, so that the next check does not report it again.
    if (cudaPeekAtLastError() == status) cudaGetLastError();
    return {status, cudaGetErrorName(status), cudaGetErrorString(status), status};
  }
};

template <>
struct status_traits<CUresult> {
  static constexpr CUresult success = CUDA_SUCCESS;
  static failure_info consume_failure(CUresult status) {
    const char* description = nullptr;
    if (get_driver().get_error_string(status, &description) != CUDA_SUCCESS) {
      description = "unknown error";
    }
    return {status, get_driver_error_name(status), description, status};
  }
};

}  // namespace gputime::detail
