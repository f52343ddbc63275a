#include "core/context_binding.hpp"

#include <gputime/device.hpp>

#include <algorithm>

namespace gputime::core {
namespace {

/// A thread that has made no runtime call has no context, and will use device 0's unless it selects
/// another. That is a safe assumption only while the process has no other context.
detail::context* find_sole_context() {
  detail::context* sole = nullptr;
  for (auto* context = detail::context::get_newest(); context != nullptr;
       context = context->get_next()) {
    if (!context->is_alive()) continue;
    if (sole != nullptr || context->get_device() != 0) return nullptr;
    sole = context;
  }
  return sole;
}

/// A bit for each device whose primary context is active.
std::uint64_t get_active_device_mask() {
  const int device_count = detail::get_device_count();
  std::uint64_t mask = 0;
  for (int device = 0; device < std::min(device_count, 64); ++device) {
    if (detail::context::is_primary_active(device)) mask |= std::uint64_t{1} << device;
  }
  return mask;
}

}  // namespace

bool is_driver_initialized() noexcept {
  CUcontext unused = nullptr;
  return detail::get_driver().get_current_context(&unused) == CUDA_SUCCESS;
}

void context_binding::bind_to_stream(CUstream stream) {
  context = detail::context::from_handle(detail::context::get_stream_context_handle(stream));
  if (context != nullptr) return;
  if (detail::is_default_stream(stream) && detail::get_current_context() == nullptr) {
    context = find_sole_context();
    is_assumed_ = context != nullptr;
  }
  was_driver_initialized_ = is_driver_initialized();
  if (was_driver_initialized_) initial_active_devices_ = get_active_device_mask();
}

CUcontext context_binding::get_fallback_context() const {
  const bool is_needed =
      is_assumed_ && detail::get_current_context() == nullptr && context->is_alive();
  return is_needed ? context->get_handle() : nullptr;
}

bool context_binding::has_context_mismatch() const {
  if (!is_assumed_) return false;
  CUcontext current = detail::get_current_context();
  return current != nullptr && current != context->get_handle();
}

cuda_startup context_binding::get_initialization() const {
  if (get_active_device_mask() == initial_active_devices_) return cuda_startup::nothing;
  return was_driver_initialized_ ? cuda_startup::context : cuda_startup::driver;
}

}  // namespace gputime::core
