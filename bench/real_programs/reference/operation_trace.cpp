#include <harness/cupti_loader.hpp>
#include <real_programs/reference/operation_trace.hpp>
#include <real_programs/reference/probe.hpp>

#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <atomic>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace real_programs {
namespace {

std::atomic<bool> is_tracing{false};
decltype(&cuptiFinalize) real_finalize = nullptr;

/// gputime finalizes CUPTI when it detaches its callbacks, which would also end the trace.
CUptiResult finalize_unless_tracing() { return is_tracing ? CUPTI_SUCCESS : real_finalize(); }

std::mutex trace_mutex;
// Both are keyed by CUPTI's correlation ID. All nodes of a graph launch have the same one.
std::vector<std::pair<std::uint32_t, traced_operation>> recorded_operations;
std::unordered_map<std::uint32_t, std::uint64_t> external_ids;

template <class Record>
traced_operation& add_operation(const Record& record) {
  const traced_operation operation{.start = record.start, .end = record.end};
  return recorded_operations.emplace_back(std::uint32_t{record.correlationId}, operation).second;
}

void handle_record(const CUpti_Activity& record) {
  const std::lock_guard lock{trace_mutex};
  const void* const address = &record;
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = *static_cast<const CUpti_ActivityKernel9*>(address);
    const std::string_view name = kernel.name != nullptr ? kernel.name : "";
    if (!name.starts_with("gputime_"))
      add_operation(kernel).is_probed = name.contains(probed_namespace);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = *static_cast<const CUpti_ActivityMemcpy5*>(address);
    add_operation(copy).is_pageable_copy = copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                                           copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    add_operation(*static_cast<const CUpti_ActivityMemset4*>(address));
  } else if (record.kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
    const auto& correlation = *static_cast<const CUpti_ActivityExternalCorrelation*>(address);
    external_ids[std::uint32_t{correlation.correlationId}] = correlation.externalId;
  }
}

/// CUPTI emits an external correlation record only with the record of an API call. Tracing only the
/// calls that submit operations keeps gputime's event calls as fast as they were in calibration.
void trace_submitting_calls(CUpti_CallbackDomain domain, CUpti_CallbackId id_count,
                            const char* enable_function_name, CUpti_ActivityKind all_calls) {
  bench::enable_activity(all_calls);
  const auto enable_call = reinterpret_cast<CUptiResult (*)(CUpti_CallbackId, std::uint8_t)>(
      bench::find_cupti_symbol(enable_function_name));
  if (enable_call == nullptr) return;  // An older CUPTI can only trace all calls.
  for (CUpti_CallbackId id = 1; id < id_count; ++id) {
    const char* function_name = nullptr;
    if (BENCH_CUPTI(cuptiGetCallbackName)(domain, id, &function_name) != CUPTI_SUCCESS) continue;
    const std::string_view name = function_name != nullptr ? function_name : "";
    if (!name.contains("Launch") && !name.contains("Memcpy") && !name.contains("Memset"))
      enable_call(id, 0);  // A failure only leaves this call traced.
  }
}

}  // namespace

extern "C" void* __real_dlsym(void* library, const char* name);

/// The linker's `--wrap` option sends gputime's lookups of CUPTI functions here.
extern "C" void* __wrap_dlsym(void* library, const char* name) {
  void* const address = __real_dlsym(library, name);
  if (address == nullptr || std::string_view{name} != "cuptiFinalize") return address;
  real_finalize = reinterpret_cast<decltype(real_finalize)>(address);
  return reinterpret_cast<void*>(&finalize_unless_tracing);
}

void start_operation_trace() {
  is_tracing = true;
  bench::register_activity_handler<handle_record>();
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION})
    bench::enable_activity(kind);
  trace_submitting_calls(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE,
                         "cuptiActivityEnableRuntimeApi", CUPTI_ACTIVITY_KIND_RUNTIME);
  trace_submitting_calls(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE,
                         "cuptiActivityEnableDriverApi", CUPTI_ACTIVITY_KIND_DRIVER);
}

std::vector<traced_operation> read_operation_trace() {
  bench::flush_activities();
  const std::lock_guard lock{trace_mutex};
  std::vector<traced_operation> operations;
  for (auto [correlation_id, operation] : recorded_operations) {
    const auto entry = external_ids.find(correlation_id);
    if (entry == external_ids.end() || operation.start == 0) continue;
    operation.external_id = entry->second;
    operations.push_back(operation);
  }
  return operations;
}

}  // namespace real_programs
