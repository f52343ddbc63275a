// Calls CUPTI without linking it. The default clock leaves CUPTI to another profiler if libcupti is
// already mapped when gputime starts, so a benchmark that linked it would measure only the
// fallback.
#pragma once

#include <cupti_activity.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

/// A pointer to the CUPTI function `name`. The first use in a process loads the library.
#define BENCH_CUPTI(name)                                                            \
  ([] {                                                                              \
    static const auto function = ::bench::get_cupti_function<decltype(name)>(#name); \
    return function;                                                                 \
  }())

namespace bench {

/// Returns the address of the CUPTI function `name`, or null if this version lacks it.
inline void* find_cupti_symbol(const char* name) {
  static void* const library = [] {
    const std::string file_name = "libcupti.so." + std::to_string(CUDA_VERSION / 1'000);
    for (const std::string& path : {file_name, GPUTIME_CUPTI_DIRECTORY "/" + file_name}) {
      if (void* const handle = dlopen(path.c_str(), RTLD_LAZY)) return handle;
    }
    throw std::runtime_error{"could not load " + file_name};
  }();
  return dlsym(library, name);
}

template <class Function>
Function* get_cupti_function(const char* name) {
  void* const address = find_cupti_symbol(name);
  if (address == nullptr) throw std::runtime_error{std::string{"CUPTI has no function "} + name};
  return reinterpret_cast<Function*>(address);
}

inline void check_cupti(CUptiResult status) {
  if (status != CUPTI_SUCCESS)
    throw std::runtime_error{"CUPTI returned status " + std::to_string(status)};
}

/// Calls `HandleRecord` for each activity record from now on, possibly on a thread of CUPTI.
template <void (*HandleRecord)(const CUpti_Activity&)>
void register_activity_handler() {
  const auto allocate_buffer = [](std::uint8_t** buffer, std::size_t* size,
                                  std::size_t* max_record_count) {
    *size = std::size_t{4} << 20U;
    *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
    *max_record_count = 0;
  };
  const auto read_buffer = [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t,
                              std::size_t valid_bytes) {
    CUpti_Activity* record = nullptr;
    while (BENCH_CUPTI(cuptiActivityGetNextRecord)(buffer, valid_bytes, &record) == CUPTI_SUCCESS)
      HandleRecord(*record);
    std::free(buffer);
  };
  check_cupti(BENCH_CUPTI(cuptiActivityRegisterCallbacks)(allocate_buffer, read_buffer));
}

inline void enable_activity(CUpti_ActivityKind kind) {
  check_cupti(BENCH_CUPTI(cuptiActivityEnable)(kind));
}

inline void flush_activities() {
  check_cupti(BENCH_CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

inline void push_correlation_id(std::uint64_t id) {
  BENCH_CUPTI(cuptiActivityPushExternalCorrelationId)(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, id);
}

inline void pop_correlation_id() {
  BENCH_CUPTI(cuptiActivityPopExternalCorrelationId)(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0,
                                                     nullptr);
}

}  // namespace bench
