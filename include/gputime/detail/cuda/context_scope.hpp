#pragma once

#include <gputime/detail/cuda/driver.hpp>

namespace gputime::detail {

/// Makes a context current for the lifetime of this object, then restores the previous context, or
/// the absence of one. Does nothing if `handle` is null.
class context_scope {
 public:
  explicit context_scope(CUcontext handle) noexcept
      : is_pushed_{handle != nullptr && get_driver().push_context(handle) == CUDA_SUCCESS} {}
  ~context_scope() {
    CUcontext popped_handle = nullptr;
    if (is_pushed_) get_driver().pop_context(&popped_handle);
  }
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;

 private:
  bool is_pushed_;
};

}  // namespace gputime::detail
