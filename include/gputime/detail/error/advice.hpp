#pragma once

#include <gputime/detail/cuda/driver.hpp>
#include <gputime/device.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <sstream>
#include <string>

// The architectures that this translation unit is compiled for, such as "800,900".
#define GPUTIME_DETAIL_QUOTE(...) #__VA_ARGS__
#define GPUTIME_DETAIL_EXPAND_AND_QUOTE(...) GPUTIME_DETAIL_QUOTE(__VA_ARGS__)
#ifdef __CUDA_ARCH_LIST__
#define GPUTIME_DETAIL_ARCHITECTURES GPUTIME_DETAIL_EXPAND_AND_QUOTE(__CUDA_ARCH_LIST__)
#else
#define GPUTIME_DETAIL_ARCHITECTURES ""
#endif

// The runtime and driver APIs use the same numeric codes for the errors below.
namespace gputime::detail {

/// Whether `code` is raised by running device code, which leaves the context unusable.
inline bool is_kernel_fault(int code) noexcept {
  return code == cudaErrorIllegalAddress || code == cudaErrorLaunchTimeout ||
         code == cudaErrorAssert ||
         (code >= cudaErrorHardwareStackError && code <= cudaErrorLaunchFailure);
}

inline std::string get_architecture_advice(int device, const char* architectures) {
  std::string compiled_targets;
  std::istringstream list{architectures};
  for (std::string architecture; std::getline(list, architecture, ',');) {
    compiled_targets += (compiled_targets.empty() ? "sm_" : ", sm_") +
                        architecture.substr(0, architecture.size() - 1);
  }
  std::string device_architecture = query_basic_device_info(std::max(device, 0)).compute_capability;
  device_architecture.erase(device_architecture.find('.'), 1);
  return "The device is sm_" + device_architecture + ", and " +
         (compiled_targets.empty() ? "the code was not built for it"
                                   : "this file was built for " + compiled_targets) +
         ". Rebuild with -arch=sm_" + device_architecture +
         " (CMake: -DCMAKE_CUDA_ARCHITECTURES=" + device_architecture + ").";
}

inline std::string get_launch_configuration_advice(int device) {
  const auto format_limit = [device](CUdevice_attribute attribute) {
    return std::to_string(get_device_attribute(attribute, std::max(device, 0)));
  };
  return "Check the launch shape: no dimension may be 0, a block has at most " +
         format_limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) + " threads, a grid at most " +
         format_limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y) + " blocks in y and z, and over " +
         format_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) +
         " bytes of shared memory need cudaFuncSetAttribute.";
}

inline std::string get_driver_advice() {
  const auto version = get_driver_version();
  if (!version) {
    return "No NVIDIA driver was found. Install one, or expose the GPU to the container (--gpus "
           "all).";
  }
  return "The driver supports CUDA " + *version + " and the program was built with CUDA " +
         format_cuda_version(CUDART_VERSION) +
         ". Update the driver, or build with an older toolkit.";
}

/// Returns how to fix the error `code` on `device`, or "" if there is no general advice.
/// `is_launch_error` says whether a kernel launch returned it, and `architectures` is the failing
/// translation unit's `GPUTIME_DETAIL_ARCHITECTURES`.
inline std::string get_error_advice(int code, int device, bool is_launch_error,
                                    const char* architectures) {
  switch (code) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      return get_architecture_advice(device, architectures);
    case cudaErrorInvalidValue:  // CUDA 13 returns this for an invalid launch configuration.
      return is_launch_error ? get_launch_configuration_advice(device) : "";
    case cudaErrorInvalidConfiguration:
      return get_launch_configuration_advice(device);
    case cudaErrorLaunchOutOfResources:
      return "The block needs too many registers. Use fewer threads, or __launch_bounds__.";
    case cudaErrorMemoryAllocation:
      return "The device is out of memory. Allocate less, free unused memory, or check nvidia-smi "
             "for other processes that use it.";
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorUnsupportedPtxVersion:
      return get_driver_advice();
    case cudaErrorNoDevice:
      return "No CUDA device is visible. Check nvidia-smi and CUDA_VISIBLE_DEVICES.";
    case cudaErrorDevicesUnavailable:
      return "Another process holds the device in exclusive mode. Choose another device.";
    default:
      return "";
  }
}

}  // namespace gputime::detail
