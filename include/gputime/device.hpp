#pragma once

#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/cuda/nvml.hpp>

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace gputime {

/// The identity and capabilities of one device. An optional member is empty if it is unknown.
struct device_info {
  int ordinal = 0;  ///< The CUDA device number, after CUDA_VISIBLE_DEVICES is applied.
  std::string name;
  std::string uuid;
  std::string pci_bus_id;
  std::string compute_capability;
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
  std::size_t l2_bytes = 0;

  std::optional<int> nvml_index;   ///< The index in nvidia-smi; may differ from `ordinal`.
  std::optional<double> clock_hz;  ///< The maximum multiprocessor clock rate.
  std::optional<double> memory_clock_hz;
  std::optional<double> peak_bandwidth;  ///< Of device memory, in bytes per second.
  std::string driver_version;   ///< The newest CUDA version the driver supports, such as "13.0".
  std::string runtime_version;  ///< The CUDA version that the caller was compiled with.
};

namespace detail {

inline std::string format_uuid(const CUuuid& uuid) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    for (const int digit : {byte / 16, byte % 16}) text += "0123456789abcdef"[digit];
  }
  return text;
}

inline int get_device_attribute(CUdevice_attribute attribute, int ordinal) noexcept {
  int value = 0;
  get_driver().get_device_attribute(&value, attribute, ordinal);
  return value;
}

/// Returns nullopt if the driver does not report the rate. The query can take a millisecond.
inline std::optional<double> get_clock_hz(CUdevice_attribute attribute, int ordinal) noexcept {
  const int kilohertz = get_device_attribute(attribute, ordinal);
  return kilohertz > 0 ? std::optional{kilohertz * 1e3} : std::nullopt;
}

/// Returns the peak memory bandwidth in bytes per second: two transfers of the bus width per cycle.
inline std::optional<double> get_peak_bandwidth(int ordinal) noexcept {
  const auto memory_clock_hz = get_clock_hz(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, ordinal);
  const int bus_width_bits =
      get_device_attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, ordinal);
  return memory_clock_hz && bus_width_bits > 0
             ? std::optional{2 * *memory_clock_hz * bus_width_bits / 8}
             : std::nullopt;
}

inline std::string get_device_uuid(int ordinal) {
  CUuuid uuid{};
  return get_driver().get_device_uuid(&uuid, ordinal) == CUDA_SUCCESS ? format_uuid(uuid) : "";
}

inline int get_device_count() noexcept {
  int device_count = 0;
  return get_driver().get_device_count(&device_count) == CUDA_SUCCESS ? device_count : 0;
}

/// Fills in the members up to `l2_bytes`, which are cheap to query. The driver must be initialized.
inline device_info query_basic_device_info(int ordinal) {
  device_info device;
  device.ordinal = ordinal;
  std::array<char, 256> text{};
  constexpr int max_length = text.size() - 1;
  if (get_driver().get_device_name(text.data(), max_length, ordinal) == CUDA_SUCCESS) {
    device.name = text.data();
  }
  if (get_driver().get_device_pci_bus_id(text.data(), max_length, ordinal) == CUDA_SUCCESS) {
    device.pci_bus_id = text.data();
  }
  device.uuid = get_device_uuid(ordinal);
  device.compute_capability =
      std::to_string(get_device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal)) +
      '.' +
      std::to_string(get_device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal));
  device.multiprocessors = get_device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, ordinal);
  get_driver().get_device_total_memory(&device.memory_bytes, ordinal);
  device.l2_bytes =
      static_cast<std::size_t>(get_device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, ordinal));
  return device;
}

}  // namespace detail

/// Lists the visible CUDA devices without creating a context.
///
///     for (const auto& device : gputime::devices()) std::cout << device << '\n';
///
/// @return One entry for each device, in ordinal order; empty if there is no driver.
inline std::vector<device_info> devices() {
  const int device_count =
      detail::get_driver().init(0) == CUDA_SUCCESS ? detail::get_device_count() : 0;
  std::vector<device_info> device_list;
  for (int ordinal = 0; ordinal < device_count; ++ordinal) {
    device_info& device = device_list.emplace_back(detail::query_basic_device_info(ordinal));
    device.nvml_index = detail::nvml::get_device_index(detail::nvml::find_device(device.uuid));
    device.clock_hz = detail::get_clock_hz(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, ordinal);
    device.memory_clock_hz = detail::get_clock_hz(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, ordinal);
    device.peak_bandwidth = detail::get_peak_bandwidth(ordinal);
    device.driver_version = detail::get_driver_version().value_or("unknown");
    device.runtime_version = detail::format_cuda_version(CUDART_VERSION);
  }
  return device_list;
}

/// Prints a device's description on one line.
///
/// @param out The stream to write to.
/// @param device The device to describe.
/// @return `out`.
inline std::ostream& operator<<(std::ostream& out, const device_info& device) {
  const auto format_in_units = [](std::optional<double> value, double unit) {
    return value ? std::to_string(static_cast<long long>(*value / unit)) : "?";
  };
  return out << "device " + std::to_string(device.ordinal) + " (nvidia-smi " +
                    format_in_units(device.nvml_index, 1) + "): " + device.name +
                    ", compute capability " + device.compute_capability + ", " +
                    std::to_string(device.multiprocessors) + " multiprocessors at " +
                    format_in_units(device.clock_hz, 1e6) + " MHz, " +
                    std::to_string(device.memory_bytes >> 20U) + " MiB at " +
                    format_in_units(device.memory_clock_hz, 1e6) + " MHz, peak " +
                    format_in_units(device.peak_bandwidth, 1e9) + " GB/s, PCI " +
                    device.pci_bus_id + ", " + device.uuid + ", CUDA driver " +
                    device.driver_version + ", runtime " + device.runtime_version;
}

}  // namespace gputime
