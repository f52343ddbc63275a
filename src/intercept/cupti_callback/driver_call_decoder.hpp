#pragma once

#include <gputime/detail/operation_observer.hpp>

#include <cupti_callbacks.h>

#include <span>

namespace gputime::intercept::cupti_callback {

/// Returns the callback ids of the driver functions that an `operation_observer` is told of.
std::span<const CUpti_CallbackId> get_observed_callback_ids() noexcept;

/// Describes a driver call.
/// @param id One of `get_observed_callback_ids()`. Any other gives a call with no stream.
/// @param parameters The callback's `functionParams`.
detail::observed_call decode_driver_call(CUpti_CallbackId id, const void* parameters) noexcept;

}  // namespace gputime::intercept::cupti_callback
