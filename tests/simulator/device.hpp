// Device lookup.
#pragma once

#include "sim.hpp"

namespace sim::detail {

/// Returns the settings of device `ordinal`.
/// @throws api_error CUDA_ERROR_INVALID_DEVICE if there is no such device.
const device_config& require_device(int ordinal);

/// Returns the CUdevice_attribute `attribute` of device `ordinal`, or 0 if it is not configured.
int get_device_attribute(int ordinal, int attribute);

}  // namespace sim::detail
