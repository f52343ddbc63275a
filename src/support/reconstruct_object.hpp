#pragma once

#include <new>

namespace gputime::support {

/// Equivalent to `object = {}`, in place. GCC compiles the assignment to a slow clearing of a
/// temporary, followed by a copy that stalls on those stores.
template <class Object>
void reconstruct_object(Object& object) noexcept {
  object.~Object();
  new (&object) Object;
}

}  // namespace gputime::support
