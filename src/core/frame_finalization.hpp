// Moves a frame's results into its record. Hold the lock of the thread's sink.
#pragma once

#include <gputime/detail/host_clock.hpp>

#include <cstdint>

#include "core/frame.hpp"
#include "core/measurement_sink.hpp"

namespace gputime::core {

/// Tells the backend of a GPU frame, once, if only the work on its named streams is its own.
void restrict_if_overlapping(detail::frame& frame) noexcept;

/// Counts a closed invocation in its record, adds its host time, and counts it as failed or untimed
/// or submits it to its backend. `thread_id` names its track in a trace. For `is_deferred`, see
/// `pending_invocation`.
void finalize_frame(detail::frame& closed, detail::host_time end_time, measurement_sink& sink,
                    std::uint64_t thread_id, bool is_deferred);

/// Does all that but add the host time, if `open` is stopped: CUDA may shut down before it closes.
void submit_if_stopped(detail::frame& open, const measurement_sink& sink);

}  // namespace gputime::core
