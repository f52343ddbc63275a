// Rules about a run's environment: build flags, environment variables and the state of its devices.
#include <algorithm>

#include "analysis/findings/rule_helpers.hpp"
#include "analysis/findings/rules.hpp"

namespace gputime::analysis {
namespace {

/// Empty unless `throttled_time` is at least 1 s and at least `min_fraction` of `monitored_time`.
std::string describe_throttled_time(const char* cause, std::optional<duration> throttled_time,
                                    duration monitored_time, double min_fraction) {
  if (!throttled_time || *throttled_time < std::max<duration>(min_fraction * monitored_time, 1s)) {
    return "";
  }
  return fmt::format("{} lowered its clocks for {} of {}", cause,
                     format_duration(std::min(*throttled_time, monitored_time)),
                     format_duration(monitored_time));
}

/// Empty if the device was not throttled significantly.
std::string describe_throttling(const device_health& health) {
  std::string description =
      describe_throttled_time("thermal throttling", health.heat_limited, health.watched, 0.05);
  if (!description.empty()) return description;
  if (health.slowed_down.value_or(false)) {
    return "thermal throttling or the power brake was lowering its clocks when NVML was sampled";
  }
  // This threshold is higher because a large GPU reaches its power cap under any heavy load.
  return describe_throttled_time("the power cap", health.power_limited, health.watched, 0.25);
}

bool has_overlapping_ranks(const profile& data) {
  if (data.environment.local_ranks < 2) return false;
  // Without a process count from NVML, ranks that each open every device must be sharing them.
  const auto is_shared = [&](const device_profile& device) {
    const std::optional<int> process_count = device.health.other_processes;
    return process_count ? *process_count > 0 : data.environment.opened_every_device;
  };
  return std::ranges::count_if(data.devices, is_shared) >= 2;
}

}  // namespace

finding_candidates check_debug_build(const analysis_context& context) {
  const auto regions = filter_regions(
      context.data, [](const region& region) { return region.debug_build && region.gpu; });
  if (regions.empty()) return {};
  return {{{},
           fmt::format("Built with nvcc -G, which disables kernel optimization: {}. For "
                       "representative times, build without -G; -lineinfo keeps line numbers.",
                       format_region_paths(regions, 3))}};
}

finding_candidates check_launch_blocking(const analysis_context& context) {
  if (!context.data.environment.launch_blocking || context.timed_devices.empty()) return {};
  return {{{},
           "CUDA_LAUNCH_BLOCKING=1 makes each launch wait for its kernel, so nothing overlaps and "
           "the GPU is idle between kernels. Unset it when timing."}};
}

finding_candidates check_throttled(const analysis_context& context) {
  finding_candidates candidates;
  for (const device_profile* device : context.timed_devices) {
    const std::string throttling = describe_throttling(device->health);
    if (throttling.empty()) continue;
    candidates.push_back(
        {{},
         fmt::format(
             "On {}, {}. The times are reported, but may not be reproducible. See nvidia-smi -q -d "
             "PERFORMANCE,TEMPERATURE,POWER, and compare runs at a fixed clock frequency.",
             format_device(*device), throttling)});
  }
  return candidates;
}

finding_candidates check_shared_gpu(const analysis_context& context) {
  if (has_overlapping_ranks(context.data)) return {};
  finding_candidates candidates;
  for (const device_profile* device : context.timed_devices) {
    const int process_count = device->health.other_processes.value_or(0);
    if (process_count == 0) continue;
    candidates.push_back(
        {{},
         fmt::format("{} other process{} had a context on {}. Any kernels of theirs were "
                     "time-sliced with yours and are included in your times. nvidia-smi lists the "
                     "processes; CUDA_VISIBLE_DEVICES selects another device.",
                     process_count, process_count == 1 ? "" : "es", format_device(*device))});
  }
  return candidates;
}

finding_candidates check_overlapping_ranks(const analysis_context& context) {
  if (!has_overlapping_ranks(context.data)) return {};
  return {{{},
           fmt::format(
               "This rank, one of at least {} on its machine, opened {} devices that the other "
               "ranks can open too. Each context costs start-up time and hundreds of MiB of device "
               "memory. Open one device per rank with {}.",
               *context.data.environment.local_ranks, context.data.devices.size(),
               context.select_advice("gputime::prewarm_local_rank_device()",
                                     "a different CUDA_VISIBLE_DEVICES for each"))}};
}

}  // namespace gputime::analysis
