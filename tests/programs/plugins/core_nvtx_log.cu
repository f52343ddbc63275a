// A fake Nsight Systems: loaded through NVTX_INJECTION64_PATH, it prints every NVTX call.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <forward_list>
#include <string>

namespace {

/// @return A domain or string handle, which points to a permanent copy of `text`.
template <class Handle>
Handle make_string_handle(const char* text) {
  static auto* const strings = new std::forward_list<std::string>;
  return reinterpret_cast<Handle>(strings->emplace_front(text).data());
}

const char* get_handle_text(const void* handle) { return static_cast<const char*>(handle); }

nvtxDomainHandle_t create_domain(const char* name) {
  return make_string_handle<nvtxDomainHandle_t>(name);
}

nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const char* text) {
  return make_string_handle<nvtxStringHandle_t>(text);
}

int push_range(const char* name) { return std::printf("push %s\n", name); }

int pop_range() { return std::printf("pop\n"); }

int push_domain_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) {
  const bool is_registered = range->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  return std::printf(
      "%s: push %s\n", get_handle_text(domain),
      is_registered ? get_handle_text(range->message.registered) : "an unregistered string");
}

int pop_domain_range(nvtxDomainHandle_t domain) {
  return std::printf("%s: pop\n", get_handle_text(domain));
}

void add_domain_mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* mark) {
  const bool has_integer_payload = mark->payloadType == NVTX_PAYLOAD_TYPE_INT64;
  std::printf("%s: mark %s\n", get_handle_text(domain),
              has_integer_payload ? std::to_string(mark->payload.llValue).c_str()
                                  : "without an integer payload");
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  const auto install_callback = [callbacks](NvtxCallbackModule module, int callback_id,
                                            auto* function) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    callbacks->GetModuleFunctionTable(module, &table, &size);
    *table[callback_id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  install_callback(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push_range);
  install_callback(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop_range);
  install_callback(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, create_domain);
  install_callback(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, register_string);
  install_callback(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_domain_range);
  install_callback(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop_domain_range);
  install_callback(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainMarkEx, add_domain_mark);
  return 1;
}
