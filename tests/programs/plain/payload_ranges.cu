// Opens ranges through NVTX's payload extension, around one launch each. Exits with status 77 if
// the Toolkit lacks the extension.
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#if !defined(NVTX_EXT_PAYLOAD_COMPATID) || NVTX_EXT_PAYLOAD_COMPATID < 0x0104
int main() { return 77; }
#else
#include <support/kernels.cuh>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace {

constexpr std::uint64_t message_flag = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE;

void abort_unless(bool condition) {
  if (!condition) std::abort();
}

void launch_kernel() { test::launch_spin(std::chrono::microseconds{20}); }

nvtxPayloadSchemaEntry_t make_entry(std::uint64_t flags, std::uint64_t type,
                                    std::uint64_t length = 0, std::uint64_t offset = 0) {
  return {flags, type, "entry", nullptr, length, offset, nullptr, nullptr};
}

struct schema_options {
  nvtxDomainHandle_t domain = nullptr;
  std::uint64_t type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
  std::size_t pack_alignment = 0;
  std::uint64_t id = 0;
};

std::uint64_t register_schema(const std::vector<nvtxPayloadSchemaEntry_t>& entries,
                              const schema_options& options = {}) {
  nvtxPayloadSchemaAttr_t schema{};
  schema.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT |
                     (options.id != 0 ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0);
  schema.type = options.type;
  schema.entries = entries.data();
  schema.numEntries = entries.size();
  schema.packAlign = options.pack_alignment;
  schema.schemaId = options.id;
  return nvtxPayloadSchemaRegister(options.domain, &schema);
}

std::uint64_t register_short_enum() {
  const nvtxPayloadEnum_t enumerator{"zero", 0, 0};
  nvtxPayloadEnumAttr_t attributes{};
  attributes.fieldMask = NVTX_PAYLOAD_ENUM_ATTR_FIELD_ENTRIES |
                         NVTX_PAYLOAD_ENUM_ATTR_FIELD_NUM_ENTRIES |
                         NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE;
  attributes.entries = &enumerator;
  attributes.numEntries = 1;
  attributes.sizeOfEnum = sizeof(short);
  return nvtxPayloadEnumRegister(nullptr, &attributes);
}

template <class Payload>
void launch_in_range(std::uint64_t schema_id, const Payload& payload,
                     std::size_t size = sizeof(Payload)) {
  const nvtxPayloadData_t blob{schema_id, size, &payload};
  abort_unless(nvtxRangePushPayload(nullptr, &blob, 1) == 1);
  launch_kernel();
  abort_unless(nvtxRangePop() == 1);
}

void use_static_layouts() {
  const struct embedded_payload {
    double skipped;
    std::array<char, 8> name;
    char next;
  } embedded{0, {'e', 'm', 'b', 'e', 'd', 'd', 'e', 'd'}, '!'};
  launch_in_range(register_schema({make_entry(message_flag, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, 8,
                                              offsetof(embedded_payload, name))}),
                  embedded);

  const struct {
    int number;
    const char* name;
  } pointer{1, "pointer"};
  const std::vector pointer_entries{make_entry(0, NVTX_PAYLOAD_ENTRY_TYPE_INT),
                                    make_entry(message_flag, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING)};
  launch_in_range(register_schema(pointer_entries), pointer);
  launch_in_range(register_schema(pointer_entries), pointer, sizeof pointer - 1);  // Unnamed.
  const struct [[gnu::packed]] {
    int number;
    const char* name;
  } packed{1, "packed"};
  launch_in_range(register_schema(pointer_entries, {.pack_alignment = 1}), packed);

  const struct {
    char first;
    struct {
      double real;
      char flag;
    } inner;
    std::array<short, 3> enumerators;
    std::array<char, 20> name;
  } nested{1, {2, 3}, {4, 5, 6}, {"after nested types"}};
  const std::uint64_t inner_id = register_schema(
      {make_entry(0, NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE), make_entry(0, NVTX_PAYLOAD_ENTRY_TYPE_CHAR)});
  launch_in_range(
      register_schema(
          {make_entry(0, NVTX_PAYLOAD_ENTRY_TYPE_CHAR), make_entry(0, inner_id),
           make_entry(NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE, register_short_enum(), 3),
           make_entry(message_flag, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8, 20)}),
      nested);
  launch_in_range(inner_id, nested.inner);  // Unnamed.
}

void use_variable_lengths() {
  const schema_options dynamic{.type = NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC};
  const struct {
    std::uint16_t length;
    std::array<char, 12> name;
  } counted{7, {"counted out"}};
  launch_in_range(
      register_schema({make_entry(0, NVTX_PAYLOAD_ENTRY_TYPE_UINT16),
                       make_entry(message_flag | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX,
                                  NVTX_PAYLOAD_ENTRY_TYPE_CSTRING)},
                      dynamic),
      counted);
  launch_in_range(
      register_schema({make_entry(message_flag | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED,
                                  NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF16)},
                      dynamic),
      u"é😀");
  launch_in_range(NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "plain string", SIZE_MAX);
  abort_unless(nvtxRangePushPayload(nullptr, nullptr, 0) == 1);  // Unnamed.
  launch_kernel();
  abort_unless(nvtxRangePopPayload(nullptr, nullptr, 0) == 1);
}

/// Each range is closed through the other API than it was opened with.
void mix_apis_in_domain() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  abort_unless(nvtxDomainIsEnabled(domain) == 1);
  constexpr std::uint64_t id = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START;
  abort_unless(register_schema({make_entry(message_flag,
                                           NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE)},
                               {.domain = domain, .id = id}) == id);
  register_schema({make_entry(0, NVTX_PAYLOAD_ENTRY_TYPE_INT)}, {.id = id});  // In another domain.
  nvtxStringHandle_t name = nvtxDomainRegisterStringA(domain, "registered");
  const nvtxPayloadData_t blob{id, sizeof(void*), static_cast<const void*>(&name)};
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
  event.payload.ullValue = NVTX_POINTER_AS_PAYLOAD_ULLVALUE(&blob);
  event.reserved0 = 1;

  abort_unless(nvtxDomainRangePushEx(domain, &event) == 0);
  launch_kernel();
  abort_unless(nvtxRangePopPayload(domain, nullptr, 0) == 0);
  nvtxRangeId_t range = nvtxRangeStartPayload(domain, &blob, 1);
  launch_kernel();
  nvtxDomainRangeEnd(domain, range);
  range = nvtxDomainRangeStartEx(domain, &event);
  launch_kernel();
  nvtxRangeEndPayload(domain, range, nullptr, 0);
}

}  // namespace

int main() {
  nvtxRangePushA("outer");
  use_static_layouts();
  use_variable_lengths();
  mix_apis_in_domain();
  launch_kernel();
  abort_unless(nvtxRangePop() == 0 && cudaDeviceSynchronize() == cudaSuccess);
}
#endif
