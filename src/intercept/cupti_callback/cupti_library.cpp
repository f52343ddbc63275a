#include "intercept/cupti_callback/cupti_library.hpp"

#include <gputime/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

#include "intercept/cupti_callback/loaded_libraries.hpp"

namespace gputime::intercept::cupti_callback {
namespace {

constexpr unsigned toolkit_major_version = CUDA_VERSION / 1'000;

/// CUPTI's API version counted up to 17 through CUDA 11, and is 130000 and so on since CUDA 13.
constexpr unsigned to_cuda_major_version(std::uint32_t api_version) {
  if (api_version >= 130'000) return api_version / 10'000;
  return api_version > 17 ? 12 : 11;
}

/// The path of the copy that `open_cupti` mapped, if any. It is never unloaded.
std::atomic<const char*> own_cupti_path{nullptr};

void* open_cupti() {
  const std::vector<std::string> previous_paths = get_loaded_library_paths();
  // By name first, which finds the copy that a framework has already loaded.
  const std::string name = fmt::format("libcupti.so.{}", toolkit_major_version);
  for (const std::string& path : {name, GPUTIME_CUPTI_DIRECTORY "/" + name}) {
    if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
      link_map* library = nullptr;
      if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) == 0 &&
          std::ranges::find(previous_paths, library->l_name) == previous_paths.end()) {
        own_cupti_path = library->l_name;
      }
      return handle;
    }
    dlerror();  // Clears the error, which the program would take for its own.
  }
  throw error{fmt::format("{} was not found; add its directory to LD_LIBRARY_PATH", name)};
}

}  // namespace

cupti_library cupti_library::load() {
  void* const handle = open_cupti();
  const auto resolve = [handle](auto& function, const char* name) {
    function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(handle, name));
    if (function == nullptr) throw error{fmt::format("it is of another version: {}", dlerror())};
  };
  cupti_library cupti{};
  resolve(cupti.get_version, "cuptiGetVersion");
  resolve(cupti.get_result_string, "cuptiGetResultString");
  resolve(cupti.get_device_id, "cuptiGetDeviceId");
  resolve(cupti.finalize, "cuptiFinalize");
  resolve(cupti.get_stream_id, "cuptiGetStreamIdEx");
  resolve(cupti.subscribe, "cuptiSubscribe");
  resolve(cupti.unsubscribe, "cuptiUnsubscribe");
  resolve(cupti.get_callback_name, "cuptiGetCallbackName");
  resolve(cupti.enable_callback, "cuptiEnableCallback");
  resolve(cupti.register_timestamp_callback, "cuptiActivityRegisterTimestampCallback");
  resolve(cupti.register_buffer_callbacks, "cuptiActivityRegisterCallbacks");
  resolve(cupti.set_activity_attribute, "cuptiActivitySetAttribute");
  resolve(cupti.enable_activity, "cuptiActivityEnable");
  resolve(cupti.disable_activity, "cuptiActivityDisable");
  resolve(cupti.flush_activities, "cuptiActivityFlushAll");
  resolve(cupti.get_next_record, "cuptiActivityGetNextRecord");
  resolve(cupti.get_dropped_record_count, "cuptiActivityGetNumDroppedRecords");

  std::uint32_t api_version = 0;
  cupti.require_success(cupti.get_version(&api_version));
  if (to_cuda_major_version(api_version) != toolkit_major_version) {
    throw error{fmt::format("it is of another version: CUDA {}'s, and gputime was built for {}",
                            to_cuda_major_version(api_version), toolkit_major_version)};
  }
  return cupti;
}

bool cupti_library::is_loaded_by_gputime(std::string_view path) noexcept {
  const char* const own_path = own_cupti_path;
  return own_path != nullptr && path == own_path;
}

void cupti_library::require_success(CUptiResult status) const {
  if (status == CUPTI_SUCCESS) return;
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw error{"another tool holds it, such as Nsight, a sanitizer or a framework's profiler"};
  }
  if (status == CUPTI_ERROR_NOT_INITIALIZED) {
    throw error{"it found no CUDA driver that is as new as itself"};
  }
  const char* name = "an unknown error";
  get_result_string(status, &name);
  throw error{fmt::format("it failed with {}", name)};
}

}  // namespace gputime::intercept::cupti_callback
