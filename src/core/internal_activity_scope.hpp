#pragma once

namespace gputime::core {

/// While it lives, the operations that this thread submits are gputime's own and stay out of the
/// profile. Kernels need no such scope, since their names identify them.
class internal_activity_scope {
 public:
  internal_activity_scope() noexcept { is_active = true; }
  ~internal_activity_scope() { is_active = false; }
  internal_activity_scope(const internal_activity_scope&) = delete;
  internal_activity_scope& operator=(const internal_activity_scope&) = delete;

  static inline thread_local bool is_active = false;
};

}  // namespace gputime::core
