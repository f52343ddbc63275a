// For LD_PRELOAD: makes every attempt to load CUPTI open the file CUPTI_REPLACEMENT instead.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" void* dlopen(const char* path, int flags) noexcept {
  static const auto real_dlopen = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  if (path != nullptr && std::strstr(path, "libcupti") != nullptr && (flags & RTLD_NOLOAD) == 0) {
    std::fprintf(stderr, "redirected %s\n", path);
    path = std::getenv("CUPTI_REPLACEMENT");
  }
  return real_dlopen(path, flags);
}
