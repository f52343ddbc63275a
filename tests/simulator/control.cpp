// Implements the control interface that sim.hpp declares.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "api_call.hpp"
#include "sim.hpp"

namespace sim {
namespace {

using detail::get_process_state;

machine_config make_default_machine_config() {
  machine_config config;
  config.driver_version = CUDA_VERSION;
  if (const char* count = std::getenv("SIM_DEVICES")) {
    config.device_count =
        static_cast<int>(std::clamp<long>(std::strtol(count, nullptr, 10), 0, max_devices));
  }
  return config;
}

device_config make_default_device_config(unsigned char ordinal) {
  device_config config;
  config.uuid = {0x51, 0x3d, 0xa7, 0x0c, 0x9e, 0x42, 0x4b, 0x18,
                 0x86, 0xf1, 0x20, 0x6b, 0xd4, 0x75, 0xc9, ordinal};
  std::array<char, 16> bus_id{};
  static_cast<void>(std::snprintf(bus_id.data(), bus_id.size(), "0000:%02X:00.0", 16U + ordinal));
  config.pci_bus_id = bus_id.data();
  config.attributes = {
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1'024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1'024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1'024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 2'147'483'647},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65'535},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65'535},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49'152},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232'448},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 233'472},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65'536},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2'048},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2'619'000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5'120},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 52'428'800},
      {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 16 + ordinal},
  };
  return config;
}

/// Returns the number of loaded kernels in each module on device `ordinal`.
std::vector<std::size_t> count_loaded_kernels_per_module(int ordinal) {
  const std::lock_guard lock{get_process_state().mutex};
  std::vector<std::size_t> counts;
  for (const auto& [handle, module] : get_process_state().modules) {
    if (module.owner->device != ordinal) continue;
    const auto count =
        std::count_if(module.functions.begin(), module.functions.end(),
                      [](const detail::function_state* kernel) { return kernel->is_loaded; });
    counts.push_back(static_cast<std::size_t>(count));
  }
  return counts;
}

}  // namespace

machine_config& get_machine_config() {
  static machine_config config = make_default_machine_config();
  return config;
}

cupti_config& get_cupti_config() {
  static cupti_config config;
  return config;
}

cupti_status& get_cupti_status() {
  static cupti_status status;
  return status;
}

device_config& get_device_config(int ordinal) {
  static auto* const configs = [] {  // Never destroyed: exit handlers call CUDA.
    auto* defaults = new std::vector<device_config>;
    for (int i = 0; i < max_devices; ++i) {
      defaults->push_back(make_default_device_config(static_cast<unsigned char>(i)));
    }
    return defaults;
  }();
  return configs->at(static_cast<std::size_t>(ordinal));
}

time_point now() { return time_point{duration{detail::get_thread_clock_ns()}}; }

void advance_host_time(duration elapsed) { detail::get_thread_clock_ns() += elapsed.count(); }

void fail_next_calls(std::string_view function_name, int status, int count) {
  const std::lock_guard lock{get_process_state().mutex};
  detail::api_function_state& api_function = detail::get_api_function_state(function_name);
  api_function.pending_failure_count = count;
  api_function.failure_status = status;
}

void negate_next_elapsed_time(int count) {
  const std::lock_guard lock{get_process_state().mutex};
  get_process_state().pending_negation_count = count;
}

void raise_cupti_fatal_error() { detail::notify_fatal_error(); }

std::uint64_t get_call_count(std::string_view function_name) {
  const std::lock_guard lock{get_process_state().mutex};
  return detail::get_api_function_state(function_name).call_count;
}

std::uint64_t get_total_call_count() {
  const std::lock_guard lock{get_process_state().mutex};
  std::uint64_t total = 0;
  for (const auto& [name, api_function] : get_process_state().api_functions) {
    total += api_function.call_count;
  }
  return total;
}

std::uint64_t get_wait_count() { return detail::get_thread_state().wait_count; }

std::size_t get_live_event_count() {
  const std::lock_guard lock{get_process_state().mutex};
  return get_process_state().events.size();
}

std::vector<int> get_devices_with_context() {
  const std::lock_guard lock{get_process_state().mutex};
  std::set<int> ordinals;
  for (const auto& [handle, context] : get_process_state().contexts) {
    if (context.is_active()) ordinals.insert(context.device);
  }
  return {ordinals.begin(), ordinals.end()};
}

std::size_t get_loaded_module_count(int ordinal) {
  std::size_t total = 0;
  for (const std::size_t kernel_count : count_loaded_kernels_per_module(ordinal)) {
    total += kernel_count > 0 ? 1 : 0;
  }
  return total;
}

std::size_t get_loaded_kernel_count(int ordinal) {
  std::size_t total = 0;
  for (const std::size_t kernel_count : count_loaded_kernels_per_module(ordinal)) {
    total += kernel_count;
  }
  return total;
}

interval get_last_operation() { return detail::get_thread_state().last_operation; }

}  // namespace sim
