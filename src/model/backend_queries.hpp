// Queries about the backend that timed a region or a whole run.
#pragma once

#include <gputime/profile.hpp>

#include <optional>

namespace gputime::model {

/// Returns the backend that a run used for calls outside graphs.
///
/// @param data The profile of the run.
/// @return `cuda_event` or `cupti_activity`, or `mixed` if merged ranks used different backends.
backend_kind get_run_backend(const profile& data) noexcept;

/// Sets `data.clock` so that `get_run_backend` returns `backend`, which must be one of its results.
void set_run_backend(profile& data, backend_kind backend);

/// Tests whether `gputime run` injected the library. The program may then not link gputime, or be
/// written in Python, so advice must not name a function or macro. Only an injected library is
/// attached early enough to time the driver's initialization.
///
/// @param data The profile of the run.
/// @return Whether the profile has the time of the driver's initialization.
inline bool was_injected(const profile& data) noexcept {
  return data.start_up && data.start_up->driver;
}

/// @param metrics The metrics of a region.
/// @return Whether CUPTI activity records are the source of all the region's GPU times.
inline bool is_timed_by_cupti(const region_metrics& metrics) noexcept {
  return metrics.backend == backend_kind::cupti_activity;
}

/// Returns a region's busy time, provided that it can be compared with the region's GPU total.
///
/// @param metrics The metrics of a region.
/// @return `metrics.busy`, or empty if a backend that measures no busy time timed any call.
inline std::optional<duration> get_busy_time(const region_metrics& metrics) noexcept {
  return is_timed_by_cupti(metrics) ? metrics.busy : std::nullopt;
}

/// Sets `backend` in each region that has GPU statistics but no backend, as in a file saved before
/// the key existed. Such a file has a busy time in exactly the regions that CUPTI timed. A region
/// whose backend cannot be determined gets `mixed`.
///
/// @param data The profile that was read.
void infer_missing_backends(profile& data) noexcept;

/// @return Whether the event backend had CUPTI's callbacks, and so observed the calls of libraries.
bool has_observed_libraries(const profile& data);

}  // namespace gputime::model
