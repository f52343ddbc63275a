#include "heap_usage.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <cstddef>

extern "C" __attribute__((weak)) std::size_t __sanitizer_get_current_allocated_bytes();

namespace test {
namespace {

thread_local std::uint64_t allocation_count = 0;

}  // namespace

std::int64_t get_heap_bytes() {
  if (&__sanitizer_get_current_allocated_bytes != nullptr) {
    return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes());
  }
  const auto heap_info = mallinfo2();
  return static_cast<std::int64_t>(heap_info.uordblks + heap_info.hblkhd);
}

std::uint64_t get_allocation_count() { return allocation_count; }

}  // namespace test

// Forwards to the default `operator new`, so that the default `operator delete` and the sanitizers
// still match it.
void* operator new(std::size_t size) {
  static auto* const default_new =
      reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_NEXT, "_Znwm"));
  ++test::allocation_count;
  return default_new(size);
}
