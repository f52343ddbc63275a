#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/event_timing/calibration_stream.hpp>

#include <cstddef>

#include "backends/graph_timestamp/timestamp_kernels.hpp"

namespace gputime::backends::graph_timestamp {

/// Calibration uses this many sites, from index 0, and they cannot be used again.
inline constexpr std::size_t calibration_site_count = 3;

/// Measures the cost of `kernels` with graphs of empty kernels. `context` is current, and its
/// events are calibrated.
/// @throws gputime::error If a driver call fails.
graph_calibration calibrate_timestamps(const timestamp_kernels& kernels,
                                       const detail::calibration_stream& stream,
                                       detail::context& context);

}  // namespace gputime::backends::graph_timestamp
