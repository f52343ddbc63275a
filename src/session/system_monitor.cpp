#include "session/system_monitor.hpp"

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/nvml_health.hpp>
#include <gputime/detail/environment.hpp>
#include <gputime/device.hpp>

#include <algorithm>

#include "support/launcher.hpp"

namespace gputime::session {
namespace {

namespace nvml = detail::nvml;

constexpr std::chrono::milliseconds min_sample_interval{250};
constexpr std::chrono::seconds throttling_sample_interval{1};

std::optional<int> get_local_rank_count() {
  const auto count = detail::get_first_environment_integer(
      {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
       "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"});
  if (count) return count;
  // These launchers give no plain count, but local rank n implies at least n + 1 ranks.
  const auto rank = detail::get_first_environment_integer({"FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"});
  return rank ? std::optional{std::min(*rank, 1'000'000) + 1} : std::nullopt;
}

device_profile query_device_profile(int ordinal) {
  const device_info info = detail::query_basic_device_info(ordinal);
  device_profile device;
  device.ordinal = ordinal;
  device.name = info.name;
  device.uuid = info.uuid;
  device.pci_bus_id = info.pci_bus_id;
  device.compute_capability = info.compute_capability;
  device.l2_bytes = info.l2_bytes;
  device.peak_bandwidth = detail::get_peak_bandwidth(ordinal);
  return device;
}

std::optional<duration> compute_increase(std::optional<duration> initial,
                                         std::optional<duration> current) {
  if (!initial || !current || *current < *initial) return std::nullopt;
  return *current - *initial;
}

}  // namespace

system_monitor::system_monitor() {
  const support::rank_info launcher = support::get_rank_info();
  environment_.rank = launcher.rank;
  environment_.ranks = launcher.rank_count;
  environment_.job = launcher.job_id;
  environment_.host = support::get_host_name();
}

void system_monitor::sample_baselines() {
  const std::lock_guard lock{mutex_};
  const int device_count = detail::get_device_count();
  for (auto ordinal = static_cast<int>(baselines_.size()); ordinal < device_count; ++ordinal) {
    baseline& initial = baselines_.emplace_back();
    initial.handle = nvml::find_device(detail::get_device_uuid(ordinal));
    if (initial.handle == nullptr) continue;
    initial.sample_time = detail::get_host_time();
    initial.power_throttled_time =
        nvml::get_throttled_time(initial.handle, nvml::throttle_reason::power);
    initial.thermal_throttled_time =
        nvml::get_throttled_time(initial.handle, nvml::throttle_reason::thermal);
  }
}

void system_monitor::read_device_variables() {
  environment_.launch_blocking = detail::get_environment_value("CUDA_LAUNCH_BLOCKING") == "1";
  environment_.local_ranks = get_local_rank_count();
  are_all_devices_visible_ = detail::get_environment_value("CUDA_VISIBLE_DEVICES").empty();
}

void system_monitor::add_device(int ordinal) {
  devices_[ordinal] = query_device_profile(ordinal);
  driver_version_ = detail::get_driver_version();
  environment_.opened_every_device =
      are_all_devices_visible_ && static_cast<int>(devices_.size()) == detail::get_device_count();
}

/// Returns null if NVML does not know the device.
system_monitor::baseline* system_monitor::find_baseline(int ordinal) {
  const auto index = static_cast<std::size_t>(ordinal);
  return index < baselines_.size() && baselines_[index].handle != nullptr ? &baselines_[index]
                                                                          : nullptr;
}

void system_monitor::sample_throttling(device_profile& device) {
  const baseline& initial = *find_baseline(device.ordinal);
  nvml::device* const handle = initial.handle;
  device_health& health = device.health;
  health.watched = detail::get_host_time() - initial.sample_time;
  health.power_limited = compute_increase(
      initial.power_throttled_time, nvml::get_throttled_time(handle, nvml::throttle_reason::power));
  health.heat_limited =
      compute_increase(initial.thermal_throttled_time,
                       nvml::get_throttled_time(handle, nvml::throttle_reason::thermal));
  health.slowed_down = std::max(health.slowed_down, nvml::is_throttled(handle));
}

void system_monitor::sample_health(device_profile& device) {
  baseline* const initial = find_baseline(device.ordinal);
  if (initial == nullptr) return;
  const detail::host_time now = detail::get_host_time();
  if (initial->last_full_sample_time && now < *initial->last_full_sample_time + min_sample_interval)
    return;
  initial->last_full_sample_time = now;

  sample_throttling(device);
  nvml::device* const handle = initial->handle;
  device_health& health = device.health;
  device.nvml_index = nvml::get_device_index(handle);
  health.other_processes = std::max(health.other_processes, nvml::count_other_processes(handle));
  health.utilization =
      std::max(health.utilization, nvml::get_peak_utilization(handle, start_date_));
}

void system_monitor::sample_devices(std::set<int> devices) {
  for (const auto* context = detail::context::get_newest(); context != nullptr;
       context = context->get_next()) {
    devices.insert(context->get_device());
  }
  if (devices.empty()) return;
  sample_baselines();
  const std::lock_guard lock{mutex_};
  for (const int ordinal : devices) {
    if (devices_.contains(ordinal)) continue;
    read_device_variables();
    add_device(ordinal);
  }
  for (auto& [ordinal, device] : devices_) sample_health(device);
}

void system_monitor::prepare_to_watch() {
  const std::lock_guard lock{mutex_};
  read_device_variables();
}

void system_monitor::watch_devices(const std::set<int>& used_devices) {
  for (const int ordinal : used_devices) {
    std::unique_lock lock{mutex_};
    if (!devices_.contains(ordinal)) {
      lock.unlock();
      sample_baselines();
      lock.lock();
      add_device(ordinal);
      sample_health(devices_[ordinal]);
    } else if (const baseline* initial = find_baseline(ordinal)) {
      device_profile& device = devices_[ordinal];
      const duration elapsed = detail::get_host_time() - initial->sample_time;
      if (elapsed >= device.health.watched + throttling_sample_interval) sample_throttling(device);
    }
  }
}

void system_monitor::mark_prewarmed(int device) {
  const std::lock_guard lock{mutex_};
  prewarmed_devices_.insert(device);
}

void system_monitor::describe(profile& result) const {
  const std::lock_guard lock{mutex_};
  result.driver = driver_version_;
  result.environment = environment_;
  for (const auto& [ordinal, device] : devices_) {
    result.devices.emplace_back(device).prewarmed = prewarmed_devices_.contains(ordinal);
  }
}

}  // namespace gputime::session
