#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/profile.hpp>

#include <cuda.h>

#include <cstdint>

namespace gputime::core {

/// Whether `cuInit` has succeeded. Asking the runtime would start the driver.
bool is_driver_initialized() noexcept;

/// The CUDA context of one invocation, found without creating one or changing the current one.
class context_binding {
 public:
  /// Finds the context in which work on `stream` runs. `context` stays null if there is none yet.
  void bind_to_stream(CUstream stream);

  /// The context to make current around a backend's calls; null unless the thread still has none.
  [[nodiscard]] CUcontext get_fallback_context() const;

  /// Whether the thread had no context at first, and has chosen another than the assumed one.
  [[nodiscard]] bool has_context_mismatch() const;

  /// What CUDA has initialized since `bind_to_stream` found the thread without a context.
  [[nodiscard]] cuda_startup get_initialization() const;

  [[nodiscard]] bool was_driver_initialized() const noexcept { return was_driver_initialized_; }

  detail::context* context = nullptr;

 private:
  bool is_assumed_ = false;
  bool was_driver_initialized_ = true;
  std::uint64_t initial_active_devices_ = 0;  // A bit for each device.
};

}  // namespace gputime::core
