#include "nvml.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>

namespace sim::nvml {
namespace {

enum status : int { success = 0, not_supported = 3, not_found = 6 };

constexpr unsigned power_policy_field_id = 74;    // NVML_FI_DEV_PERF_POLICY_POWER
constexpr unsigned thermal_policy_field_id = 75;  // NVML_FI_DEV_PERF_POLICY_THERMAL

struct field_value {
  unsigned id, scope;
  long long timestamp, latency;
  int type, result;
  unsigned long long value;
};

struct sample {
  unsigned long long timestamp;
  unsigned value;
};

std::atomic<std::uint64_t> call_count{0};
std::atomic<pid_t> initializing_pid{0};

/// Counts the call and returns `result`. Aborts unless this process initialized NVML.
int finish_call(status result = success) {
  if (initializing_pid != getpid()) std::abort();
  ++call_count;
  return result;
}

}  // namespace

std::deque<device_state>& get_devices() {
  // Never destroyed: exit handlers call NVML.
  static auto* const devices = new std::deque<device_state>;
  return *devices;
}

std::uint64_t get_call_count() { return call_count; }

extern "C" {

int nvmlInit_v2() {
  if (initializing_pid == 0) initializing_pid = getpid();
  return finish_call();
}

int nvmlDeviceGetHandleByUUID(const char* uuid, device_state** device) {
  const auto found =
      std::find_if(get_devices().begin(), get_devices().end(),
                   [uuid](const device_state& candidate) { return candidate.uuid == uuid; });
  if (found == get_devices().end()) return finish_call(not_found);
  *device = &*found;
  return finish_call();
}

int nvmlDeviceGetIndex(device_state* device, unsigned* index) {
  for (*index = 0; &get_devices().at(*index) != device;) ++*index;
  return finish_call();
}

int nvmlDeviceGetFieldValues(device_state* device, int count, field_value* fields) {
  const std::chrono::duration<double, std::nano> uptime =
      std::chrono::steady_clock::now().time_since_epoch();
  std::for_each(fields, fields + count, [&](field_value& field) {
    field.result = field.id == power_policy_field_id || field.id == thermal_policy_field_id
                       ? success
                       : not_supported;
    const double fraction = field.id == power_policy_field_id ? device->power_throttled_fraction
                                                              : device->thermal_throttled_fraction;
    field.value = static_cast<unsigned long long>(fraction * uptime.count());
  });
  return finish_call();
}

int nvmlDeviceGetCurrentClocksEventReasons(device_state* device, unsigned long long* reasons) {
  *reasons = device->clock_event_reasons;
  return finish_call();
}

int nvmlDeviceGetComputeRunningProcesses_v3(device_state* device, unsigned* count,
                                            void* /*processes*/) {
  *count = device->process_count;
  return finish_call();
}

int nvmlDeviceGetUtilizationRates(device_state* device, unsigned* percent) {
  *percent = device->utilization_percent;
  return finish_call();
}

int nvmlDeviceGetSamples(device_state* device, int /*kind*/, unsigned long long last_seen_timestamp,
                         int* /*type*/, unsigned* count, sample* samples) {
  *count = 1;
  *samples = {last_seen_timestamp + 1, device->sampled_utilization_percent};
  return finish_call();
}

}  // extern "C"
}  // namespace sim::nvml
