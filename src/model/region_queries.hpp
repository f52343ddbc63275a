// Values derived from one region of a profile.
#pragma once

#include <gputime/profile.hpp>

#include <cstdint>

namespace gputime::model {

/// @param metrics The metrics of a region.
/// @return The number of calls that are neither failed nor untimed.
inline std::uint64_t get_timed_call_count(const region_metrics& metrics) {
  return metrics.calls - metrics.failed - metrics.untimed;
}

/// @param metrics The metrics of a region.
/// @param cause The cause to count.
/// @return The number of calls that are untimed because of `cause`.
inline std::uint64_t get_untimed_call_count(const region_metrics& metrics, untimed_cause cause) {
  const auto entry = metrics.untimed_by.find(cause);
  return entry != metrics.untimed_by.end() ? entry->second : 0;
}

/// @param region A region of `data`.
/// @param data The profile whose devices are searched.
/// @return The region's device, or null if it has none or `data.devices` does not list it.
inline const device_profile* find_device(const region& region, const profile& data) {
  for (const device_profile& device : data.devices) {
    if (device.ordinal == region.device) return &device;
  }
  return nullptr;
}

}  // namespace gputime::model
