#include "core/nvtx_domain.hpp"

#include <nvtx3/nvToolsExt.h>

namespace gputime::core {
namespace {

nvtxEventAttributes_t make_event_attributes(nvtx_string name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = name;
  return attributes;
}

}  // namespace

nvtx_domain nvtx_domain::create() {
  nvtx_domain domain;
  domain.handle_ = nvtxDomainCreateA("gputime");
  return domain;
}

nvtx_string nvtx_domain::register_string(const std::string& text) const {
  return handle_ != nullptr ? nvtxDomainRegisterStringA(handle_, text.c_str()) : nullptr;
}

void nvtx_domain::call_range_push(nvtx_string name) const noexcept {
  const nvtxEventAttributes_t attributes = make_event_attributes(name);
  nvtxDomainRangePushEx(handle_, &attributes);
}

void nvtx_domain::call_range_pop() const noexcept { nvtxDomainRangePop(handle_); }

std::uint64_t nvtx_domain::start_range(nvtx_string name) const noexcept {
  if (handle_ == nullptr) return 0;
  const nvtxEventAttributes_t attributes = make_event_attributes(name);
  return nvtxDomainRangeStartEx(handle_, &attributes);
}

void nvtx_domain::end_range(std::uint64_t range_id) const noexcept {
  if (handle_ != nullptr && range_id != 0) nvtxDomainRangeEnd(handle_, range_id);
}

void nvtx_domain::emit_mark(nvtx_string name, std::int64_t payload) const noexcept {
  if (handle_ == nullptr) return;
  nvtxEventAttributes_t attributes = make_event_attributes(name);
  attributes.payloadType = NVTX_PAYLOAD_TYPE_INT64;
  attributes.payload.llValue = payload;
  nvtxDomainMarkEx(handle_, &attributes);
}

}  // namespace gputime::core
