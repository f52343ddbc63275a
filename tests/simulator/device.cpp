// Device queries. None of them requires a context.
#include "device.hpp"

#include <cstring>

#include "api_call.hpp"

namespace sim::detail {
namespace {

void copy_to_buffer(const std::string& text, char* buffer, int size) {
  require(buffer != nullptr && size > 0, CUDA_ERROR_INVALID_VALUE);
  buffer[text.copy(buffer, static_cast<std::size_t>(size) - 1)] = '\0';
}

}  // namespace

const device_config& require_device(int ordinal) {
  require(ordinal >= 0 && ordinal < get_machine_config().device_count, CUDA_ERROR_INVALID_DEVICE);
  return get_device_config(ordinal);
}

int get_device_attribute(int ordinal, int attribute) {
  const device_config& config = require_device(ordinal);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return config.major;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return config.minor;
  const auto found = config.attributes.find(attribute);
  return found == config.attributes.end() ? 0 : found->second;
}

extern "C" {

CUresult cuDeviceGetCount(int* count) {
  return invoke_driver_api(__func__,
                           [&] { dereference(count) = get_machine_config().device_count; });
}

CUresult cuDeviceGet(CUdevice* result, int ordinal) {
  return invoke_driver_api(__func__, [&] {
    require_device(ordinal);
    dereference(result) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice ordinal) {
  return invoke_driver_api(__func__,
                           [&] { copy_to_buffer(require_device(ordinal).name, name, size); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice ordinal) {
  return invoke_driver_api(__func__, [&] {
    std::memcpy(&dereference(uuid), require_device(ordinal).uuid.data(), sizeof *uuid);
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice ordinal) {
  return invoke_driver_api(__func__,
                           [&] { copy_to_buffer(require_device(ordinal).pci_bus_id, id, size); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  return invoke_driver_api(__func__,
                           [&] { dereference(value) = get_device_attribute(ordinal, attribute); });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice ordinal) {
  return invoke_driver_api(__func__,
                           [&] { dereference(bytes) = require_device(ordinal).total_memory; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (count != nullptr) *count = 0;
  return invoke_runtime_api(__func__,
                            [&] { dereference(count) = get_machine_config().device_count; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return invoke_runtime_api(__func__,
                            [&] { dereference(value) = get_device_attribute(ordinal, attribute); });
}

}  // extern "C"
}  // namespace sim::detail
