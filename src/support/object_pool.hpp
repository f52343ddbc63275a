#pragma once

#include <deque>
#include <vector>

namespace gputime::support {

/// Objects with stable addresses that are reused, so that a warm pool allocates nothing. It is not
/// thread-safe.
template <class Object>
class object_pool {
 public:
  /// A reused object is in the state in which it was released.
  Object& acquire() {
    if (free_objects_.empty()) grow();
    Object& object = *free_objects_.back();
    free_objects_.pop_back();
    return object;
  }

  void release(Object& object) noexcept { free_objects_.push_back(&object); }

 private:
  [[gnu::noinline]] void grow() {
    // Room for every object, so that `release` cannot fail.
    if (free_objects_.capacity() <= objects_.size()) free_objects_.reserve(2 * objects_.size() + 1);
    free_objects_.push_back(&objects_.emplace_back());
  }

  std::deque<Object> objects_;
  std::vector<Object*> free_objects_;
};

}  // namespace gputime::support
