#pragma once

#include <cstdint>
#include <string>

struct nvtxDomainRegistration_st;
struct nvtxStringRegistration_st;

namespace gputime::core {

using nvtx_string = nvtxStringRegistration_st*;

/// The NVTX domain "gputime". With no tool attached its handle is null, and each call is one
/// branch.
class nvtx_domain {
 public:
  static nvtx_domain create();

  [[nodiscard]] nvtx_string register_string(const std::string& text) const;

  void push_range(nvtx_string name) const noexcept {
    if (handle_ != nullptr) call_range_push(name);
  }
  void pop_range() const noexcept {
    if (handle_ != nullptr) call_range_pop();
  }

  // A range that need not nest, and may end on any thread. Its id is 0 with no tool attached.
  [[nodiscard]] std::uint64_t start_range(nvtx_string name) const noexcept;
  void end_range(std::uint64_t range_id) const noexcept;

  /// A range's payload is fixed when it is pushed, so a later one goes on a mark inside it.
  void emit_mark(nvtx_string name, std::int64_t payload) const noexcept;

 private:
  void call_range_push(nvtx_string name) const noexcept;
  void call_range_pop() const noexcept;

  nvtxDomainRegistration_st* handle_ = nullptr;
};

}  // namespace gputime::core
