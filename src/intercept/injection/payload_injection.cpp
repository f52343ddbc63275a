// Each NVTX extension has a table of functions of its own, which it lets the injected library fill
// in. Only the payload extension has ranges. They share their stacks and IDs with NVTX's others.
#include "intercept/injection/nvtx_ranges.hpp"
#include "intercept/injection/payload_abi.hpp"
#include "intercept/injection/payload_schemas.hpp"

namespace gputime::intercept::injection {
namespace {

// A domain's handle is its `domain_name`.

/// `Open` is `push_range` or `start_range`.
template <auto Open>
auto open_payload_range(domain_name domain, const payload_abi::blob* blobs,
                        std::size_t blob_count) {
  return Open(domain,
              {read_payload_message(domain, {blobs, blobs != nullptr ? blob_count : 0}), {}});
}

int pop_payload_range(domain_name domain, const payload_abi::blob* /*blobs*/,
                      std::size_t /*blob_count*/) {
  return pop_range(domain);
}

void end_payload_range(domain_name /*domain*/, std::uint64_t range_id,
                       const payload_abi::blob* /*blobs*/, std::size_t /*blob_count*/) {
  end_range(range_id);
}

std::uint64_t handle_schema_registration(domain_name domain,
                                         const payload_abi::schema_attributes* schema) {
  return schema != nullptr ? register_schema(domain, *schema) : 0;
}

std::uint64_t handle_enum_registration(domain_name domain,
                                       const payload_abi::enum_attributes* enumeration) {
  return enumeration != nullptr ? register_enum(domain, *enumeration) : 0;
}

/// Even a domain that --domains omits may hold the steps that --skip-steps counts.
std::uint8_t is_domain_enabled(domain_name /*domain*/) { return 1; }

void register_payload_functions(const payload_abi::module_segment& segment) {
  using payload_abi::function_id;
  const auto set_function = [&segment](function_id id, auto* function) {
    const auto index = static_cast<std::size_t>(id);
    if (index < segment.slot_count)
      segment.slots[index] = reinterpret_cast<std::intptr_t>(function);
  };
  set_function(function_id::register_schema, handle_schema_registration);
  set_function(function_id::register_enum, handle_enum_registration);
  set_function(function_id::push_range, open_payload_range<push_range>);
  set_function(function_id::pop_range, pop_payload_range);
  set_function(function_id::start_range, open_payload_range<start_range>);
  set_function(function_id::end_range, end_payload_range);
  set_function(function_id::is_domain_enabled, is_domain_enabled);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX chooses the name.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    const payload_abi::module_info* module) {
  if (module->id == payload_abi::module_id && module->segment_count > 0 &&
      module->compatibility_id >= payload_abi::min_compatibility_id &&
      module->compatibility_id <= payload_abi::max_compatibility_id) {
    register_payload_functions(*module->segments);
  }
  return 1;
}

}  // namespace gputime::intercept::injection
