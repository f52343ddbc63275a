#pragma once

#include <gputime/detail/operation_observer.hpp>
#include <gputime/detail/process_state.hpp>

namespace gputime::detail {

/// Hides the calling thread's CUDA calls from the operation observer, which would otherwise record
/// events among them for an enclosing region.
class hidden_work_scope {
 public:
  hidden_work_scope() noexcept : observer_{get_process_state().observer} {
    if (observer_ != nullptr) {
      observer_->on_call_enter({call_kind::hidden_work}, call_source::linker_wrapper);
    }
  }
  ~hidden_work_scope() {
    if (observer_ != nullptr) observer_->on_call_exit(true);
  }
  hidden_work_scope(const hidden_work_scope&) = delete;
  hidden_work_scope& operator=(const hidden_work_scope&) = delete;

 private:
  operation_observer* observer_;
};

}  // namespace gputime::detail
