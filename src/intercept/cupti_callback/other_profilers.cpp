#include "intercept/cupti_callback/other_profilers.hpp"

#include <gputime/detail/environment.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <string_view>

#include "intercept/cupti_callback/cupti_library.hpp"
#include "intercept/cupti_callback/loaded_libraries.hpp"

namespace gputime::intercept::cupti_callback {
namespace {

/// Set for a program that runs under any tool that the driver injects, Nsight Systems, Nsight
/// Compute and Compute Sanitizer.
constexpr std::array tool_variables{"CUDA_INJECTION64_PATH", "NSYS_PROFILING_SESSION_ID",
                                    "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
                                    "NV_SANITIZER_INJECTION_PORT_BASE"};

/// What the last three load into the program, which may have cleared its environment.
constexpr std::array tool_library_prefixes{"libToolsInjection", "libcuda-injection",
                                           "libsanitizer-collection"};

bool has_global_symbol(const char* name) {
  if (dlsym(RTLD_DEFAULT, name) != nullptr) return true;
  dlerror();  // Clears the error, which the program would take for its own.
  return false;
}

}  // namespace

std::optional<std::string> may_other_profiler_need_cupti() {
  for (const char* variable : tool_variables) {
    if (!detail::get_environment_value(variable).empty()) {
      return fmt::format("another tool is running: {} is set", variable);
    }
  }
  // A symbol also reveals a copy that is linked statically. gputime loads CUPTI with RTLD_LOCAL.
  bool has_python = has_global_symbol("Py_IsInitialized");
  bool has_foreign_cupti = has_global_symbol("cuptiSubscribe");
  for (const std::string& path : get_loaded_library_paths()) {
    const std::string_view name = std::string_view{path}.substr(path.rfind('/') + 1);
    for (const char* prefix : tool_library_prefixes) {
      if (name.starts_with(prefix))
        return fmt::format("another tool is running: it loaded {}", name);
    }
    has_python |= name.starts_with("libpython");
    has_foreign_cupti |= name.starts_with("libcupti") && !cupti_library::is_loaded_by_gputime(path);
  }
  if (has_python) return "a Python interpreter is present";
  if (has_foreign_cupti) return "the program has loaded CUPTI itself";
  return std::nullopt;
}

}  // namespace gputime::intercept::cupti_callback
