#pragma once

#include <cuda.h>
#include <dlfcn.h>
#include <driver_types.h>

#include <cstdio>
#include <string>
#include <type_traits>

namespace gputime::intercept::linker {

/// Returns the function `name` of the shared driver or runtime, or null if there is none.
[[gnu::cold, gnu::noinline]] inline void* find_shared_function(const char* name, bool is_driver,
                                                               int load_flags) {
  const std::string soname =
      is_driver ? "libcuda.so.1" : "libcudart.so." + std::to_string(CUDA_VERSION / 1'000);
  void* const library = dlopen(soname.c_str(), RTLD_LAZY | load_flags);
  return library == nullptr ? nullptr : dlsym(library, name);
}

[[gnu::cold, gnu::noinline]] inline void report_missing_function(const char* name, bool is_driver) {
  static_cast<void>(
      std::fprintf(stderr, "gputime: %s failed, as %s.\n", name,
                   is_driver ? "libcuda.so.1 is missing or does not export it"
                             : "the link left the CUDA runtime out. Link with -u cudaMalloc"));
}

/// The CUDA function that a wrapper replaces. A weak reference does not pull CUDA into a link that
/// calls nothing else in it, and `linked` is then null. In that case the function comes from the
/// shared library.
template <class Function>
struct real_function {
  /// For a runtime function. Returns null unless it is linked or the runtime is already loaded.
  [[nodiscard]] Function* find_if_loaded() const {
    if (linked != nullptr) return linked;
    return reinterpret_cast<Function*>(find_shared_function(name, false, RTLD_NOLOAD));
  }

  /// Calls the function, after loading its library if necessary.
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    using status = std::invoke_result_t<Function, Arguments...>;
    constexpr bool is_driver = std::is_same_v<status, CUresult>;
    Function* function = linked;
    if (function == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(find_shared_function(name, is_driver, RTLD_LOCAL));
      if (function == nullptr) {
        report_missing_function(name, is_driver);
        return static_cast<status>(cudaErrorSharedObjectSymbolNotFound);  // The driver's value too.
      }
    }
    return function(arguments...);
  }

  Function* linked;
  const char* name;
};

template <class Function>
real_function(Function*, const char*) -> real_function<Function>;

}  // namespace gputime::intercept::linker
