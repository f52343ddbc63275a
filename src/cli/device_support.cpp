#include "cli/device_support.hpp"

#include <gputime/detail/error/advice.hpp>

#include <iostream>

namespace gputime::cli {

std::string describe_driver_error(CUresult status, int device) {
  const char* description = "";
  detail::get_driver().get_error_string(status, &description);
  const std::string fix = detail::get_error_advice(status, device, false, "");
  return detail::get_driver_error_name(status) + ". " +
         (fix.empty() && description != nullptr ? description : fix);
}

std::string initialize_driver() {
  const CUresult status = detail::get_driver().init(0);
  if (status != CUDA_SUCCESS && !detail::get_driver_version()) return detail::get_driver_advice();
  if (status != CUDA_SUCCESS) return describe_driver_error(status, -1);
  return detail::get_device_count() > 0 ? "" : describe_driver_error(CUDA_ERROR_NO_DEVICE, -1);
}

void write_device_members(support::json_writer& json, const device_info& device) {
  json.write_member("ordinal", device.ordinal);
  json.write_member("name", device.name);
  json.write_member("uuid", device.uuid);
  json.write_member("pci_bus_id", device.pci_bus_id);
  json.write_member("compute_capability", device.compute_capability);
  json.write_member("nvml_index", device.nvml_index);
  json.write_member("multiprocessors", device.multiprocessors);
  json.write_member("memory_bytes", device.memory_bytes);
  json.write_member("l2_bytes", device.l2_bytes);
  json.write_member("clock_hz", device.clock_hz);
  json.write_member("memory_clock_hz", device.memory_clock_hz);
  json.write_member("peak_bytes_per_second", device.peak_bandwidth);
  json.write_member("driver_version", device.driver_version);
  json.write_member("runtime_version", device.runtime_version);
}

void write_problem_member(support::json_writer& json, const std::string& problem) {
  json.write_key("problem");
  problem.empty() ? json.write_null() : json.write_value(problem);
}

void print_json_object(const std::function<void(support::json_writer&)>& write_members) {
  support::json_writer json{[](std::string_view line) { std::cout << line; },
                            support::json_layout::indented};
  json.write_object([&] { write_members(json); });
  json.end_document();
}

}  // namespace gputime::cli
