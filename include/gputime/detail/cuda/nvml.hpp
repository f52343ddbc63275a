#pragma once

#include <gputime/detail/export.hpp>

#include <dlfcn.h>

#include <optional>
#include <string>

// NVML is optional, and some toolkits lack its header, so it is loaded at run time and its
// functions are looked up by name.
namespace gputime::detail::nvml {

struct device;  ///< The pointee type of `nvmlDevice_t`.

/// Calls the function `name` in `library`, which may be null. Returns whether the function exists
/// and succeeded. `args` must have exactly its parameter types.
template <class... Args>
bool call_library_function(void* library, const char* name, Args... args) noexcept {
  void* const address = library != nullptr ? dlsym(library, name) : nullptr;
  dlerror();  // Clears a lookup failure, which the program's own dlerror() would report.
  return address != nullptr && reinterpret_cast<int (*)(Args...)>(address)(args...) == 0;
}

/// Returns null if NVML is missing or fails to initialize. The first call takes tens of
/// milliseconds.
GPUTIME_LOCAL inline void* get_library() noexcept {
  static void* const initialized_library = [] {
    void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    return call_library_function(library, "nvmlInit_v2") ? library : nullptr;
  }();
  return initialized_library;
}

/// `call_library_function` for NVML, which it initializes on first use.
template <class... Args>
bool call_function(const char* name, Args... args) noexcept {
  return call_library_function(get_library(), name, args...);
}

/// Returns null if NVML has no device with `uuid`. That includes a MIG instance, whose UUID differs
/// from that of its GPU.
inline device* find_device(const std::string& uuid) noexcept {
  device* handle = nullptr;
  return call_function("nvmlDeviceGetHandleByUUID", uuid.c_str(), &handle) ? handle : nullptr;
}

/// Returns the index that nvidia-smi shows, or nullopt if `handle` is null or the query fails.
inline std::optional<int> get_device_index(device* handle) noexcept {
  unsigned index = 0;
  if (handle == nullptr || !call_function("nvmlDeviceGetIndex", handle, &index)) {
    return std::nullopt;
  }
  return static_cast<int>(index);
}

}  // namespace gputime::detail::nvml
