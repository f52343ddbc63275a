// Each copy of NVTX in a process loads the library that NVTX_INJECTION64_PATH names, on its first
// call, and lets it fill in a table of functions. The functions that it leaves out do nothing.
#include <nvtx3/nvToolsExt.h>

#include "intercept/injection/nvtx_ranges.hpp"
#include "intercept/injection/payload_schemas.hpp"

namespace gputime::intercept::injection {
namespace {

std::string_view to_text(const char* text) { return text != nullptr ? text : ""; }

std::string to_text(const wchar_t* text) { return to_utf8(text != nullptr ? text : L""); }

template <class Handle>
Handle make_handle(std::string_view text) {
  return reinterpret_cast<Handle>(const_cast<std::string*>(intern_text(text)));
}

const std::string* get_interned_text(const void* handle) {
  return static_cast<const std::string*>(handle);
}

std::optional<std::int64_t> get_integer_payload(const nvtxEventAttributes_t& attributes) {
  switch (attributes.payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
      return static_cast<std::int64_t>(attributes.payload.ullValue);
    case NVTX_PAYLOAD_TYPE_INT64:
      return attributes.payload.llValue;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
      return attributes.payload.uiValue;
    case NVTX_PAYLOAD_TYPE_INT32:
      return attributes.payload.iValue;
    default:
      return std::nullopt;
  }
}

std::span<const payload_abi::blob> get_payload_blobs(const nvtxEventAttributes_t& attributes) {
  if (attributes.payloadType != payload_abi::extended_payload_type ||
      attributes.payload.ullValue == 0 || attributes.reserved0 <= 0) {
    return {};
  }
  return {reinterpret_cast<const payload_abi::blob*>(attributes.payload.ullValue),
          static_cast<std::size_t>(attributes.reserved0)};
}

// `Open` is `push_range` or `start_range`.
template <auto Open, class Char>
auto open_range_with_name(const Char* name) {
  return Open(nullptr, {to_text(name), std::nullopt});
}

template <auto Open>
auto open_range_in_domain(nvtxDomainHandle_t handle, const nvtxEventAttributes_t* attributes) {
  const domain_name domain = get_interned_text(handle);
  if (attributes == nullptr) return Open(domain, {});
  const nvtxMessageValue_t& message = attributes->message;
  const auto open = [&](std::string_view name) {
    return Open(domain, {name, get_integer_payload(*attributes)});
  };
  switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return open(to_text(message.ascii));
    case NVTX_MESSAGE_TYPE_UNICODE:
      return open(to_text(message.unicode));
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return message.registered != nullptr ? open(*get_interned_text(message.registered))
                                           : open({});
    default:
      return open(read_payload_message(domain, get_payload_blobs(*attributes)));
  }
}

template <auto Open>
auto open_range_with_attributes(const nvtxEventAttributes_t* attributes) {
  return open_range_in_domain<Open>(nullptr, attributes);
}

int pop_range_in_domain(nvtxDomainHandle_t handle) { return pop_range(get_interned_text(handle)); }

int pop_default_range() { return pop_range(nullptr); }

void end_range_in_domain(nvtxDomainHandle_t /*handle*/, nvtxRangeId_t range_id) {
  end_range(range_id);
}

template <class Char>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*handle*/, const Char* text) {
  return make_handle<nvtxStringHandle_t>(to_text(text));
}

/// gputime's own ranges are regions already, and with a null domain the library emits none.
template <class Char>
nvtxDomainHandle_t create_domain(const Char* name) {
  const auto text = to_text(name);
  const domain_name domain = text == "gputime" ? nullptr : create_named_domain(text);
  return reinterpret_cast<nvtxDomainHandle_t>(const_cast<std::string*>(domain));
}

class function_table {
 public:
  function_table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set_function(unsigned id, Function function) {
    if (id >= size_ || slots_[id] == nullptr) return;  // An older NVTX.
    *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

// Naming each type makes the compiler check the function's signature against NVTX's.
void register_core_functions(function_table table) {
  table.set_function<nvtxRangePushA_impl_fntype>(NVTX_CBID_CORE_RangePushA,
                                                 open_range_with_name<push_range, char>);
  table.set_function<nvtxRangePushW_impl_fntype>(NVTX_CBID_CORE_RangePushW,
                                                 open_range_with_name<push_range, wchar_t>);
  table.set_function<nvtxRangePushEx_impl_fntype>(NVTX_CBID_CORE_RangePushEx,
                                                  open_range_with_attributes<push_range>);
  table.set_function<nvtxRangePop_impl_fntype>(NVTX_CBID_CORE_RangePop, pop_default_range);
  table.set_function<nvtxRangeStartA_impl_fntype>(NVTX_CBID_CORE_RangeStartA,
                                                  open_range_with_name<start_range, char>);
  table.set_function<nvtxRangeStartW_impl_fntype>(NVTX_CBID_CORE_RangeStartW,
                                                  open_range_with_name<start_range, wchar_t>);
  table.set_function<nvtxRangeStartEx_impl_fntype>(NVTX_CBID_CORE_RangeStartEx,
                                                   open_range_with_attributes<start_range>);
  table.set_function<nvtxRangeEnd_impl_fntype>(NVTX_CBID_CORE_RangeEnd, end_range);
}

void register_domain_functions(function_table table) {
  table.set_function<nvtxDomainCreateA_impl_fntype>(NVTX_CBID_CORE2_DomainCreateA,
                                                    create_domain<char>);
  table.set_function<nvtxDomainCreateW_impl_fntype>(NVTX_CBID_CORE2_DomainCreateW,
                                                    create_domain<wchar_t>);
  table.set_function<nvtxDomainRegisterStringA_impl_fntype>(NVTX_CBID_CORE2_DomainRegisterStringA,
                                                            register_string<char>);
  table.set_function<nvtxDomainRegisterStringW_impl_fntype>(NVTX_CBID_CORE2_DomainRegisterStringW,
                                                            register_string<wchar_t>);
  table.set_function<nvtxDomainRangePushEx_impl_fntype>(NVTX_CBID_CORE2_DomainRangePushEx,
                                                        open_range_in_domain<push_range>);
  table.set_function<nvtxDomainRangePop_impl_fntype>(NVTX_CBID_CORE2_DomainRangePop,
                                                     pop_range_in_domain);
  table.set_function<nvtxDomainRangeStartEx_impl_fntype>(NVTX_CBID_CORE2_DomainRangeStartEx,
                                                         open_range_in_domain<start_range>);
  table.set_function<nvtxDomainRangeEnd_impl_fntype>(NVTX_CBID_CORE2_DomainRangeEnd,
                                                     end_range_in_domain);
}

}  // namespace

// It must not start the library: that calls NVTX, which waits for this function to return.
// NOLINTNEXTLINE(readability-identifier-naming): NVTX chooses the name.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  const auto* const callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  register_core_functions({*callbacks, NVTX_CB_MODULE_CORE});
  register_domain_functions({*callbacks, NVTX_CB_MODULE_CORE2});
  return 1;
}

}  // namespace gputime::intercept::injection
