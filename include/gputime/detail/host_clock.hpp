#pragma once

#include <gputime/duration.hpp>

#include <chrono>

namespace gputime::detail {

using host_time = std::chrono::time_point<std::chrono::steady_clock, duration>;

/// Upper bound on the relative drift between the host clock and a GPU clock, which have separate
/// oscillators.
inline constexpr double max_clock_drift = 100e-6;

inline host_time get_host_time() noexcept { return std::chrono::steady_clock::now(); }

}  // namespace gputime::detail
