#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/cuda/context.hpp>

#include <algorithm>
#include <cstdint>

namespace gputime::backends::cuda_event {

/// The newest calibration of `device`, from any of its contexts; null if there is none.
inline const calibration* find_calibration(int device) noexcept {
  for (const auto* context = detail::context::get_newest(); context != nullptr;
       context = context->get_next()) {
    if (context->get_device() == device && context->get_calibration() != nullptr) {
      return context->get_calibration();
    }
  }
  return nullptr;
}

/// How long events delayed their streams. One of each timed invocation's events follows work; the
/// others follow events.
inline duration compute_event_overhead(std::uint64_t timed_count, std::uint64_t event_count,
                                       const calibration& calibrated) noexcept {
  timed_count = std::min(timed_count, event_count);
  return static_cast<double>(timed_count) * (calibrated.busy_bias - calibrated.uncertainty) +
         static_cast<double>(event_count - timed_count) * calibrated.empty_pair;
}

}  // namespace gputime::backends::cuda_event
