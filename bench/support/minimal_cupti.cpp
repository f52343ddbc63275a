#include <harness/cupti_loader.hpp>
#include <support/minimal_cupti.hpp>

#include <atomic>

namespace bench::minimal_cupti {
namespace {

std::atomic<std::uint64_t> kernel_count{0};

void count_kernel_record(const CUpti_Activity& record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ++kernel_count;
}

}  // namespace

void start_tracing() {
  register_activity_handler<count_kernel_record>();
  // CUPTI emits an external correlation record only together with the record of the API call.
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_RUNTIME,
                          CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION}) {
    enable_activity(kind);
  }
}

std::uint64_t get_kernel_count() {
  flush_activities();
  return kernel_count;
}

}  // namespace bench::minimal_cupti
