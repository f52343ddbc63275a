#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <unordered_map>

#include "api_error.hpp"

namespace sim::detail {

/// Owns the objects of one type. Handle values are never reused, so a stale handle is always
/// detected, and destroyed objects occupy no memory.
template <class Object>
class handle_table {
 public:
  using handle_type = decltype(Object::handle);

  explicit handle_table(const char* invalid_handle_message)
      : invalid_handle_message_{invalid_handle_message} {}

  Object& add() {
    last_handle_ += alignof(std::max_align_t);
    auto* const handle = reinterpret_cast<handle_type>(last_handle_);
    Object& object = objects_[handle];
    object.handle = handle;
    return object;
  }

  Object& at(handle_type handle) {
    require(handle != nullptr, CUDA_ERROR_INVALID_HANDLE);
    const auto found = objects_.find(handle);
    if (found == objects_.end()) abort_on_undefined_behavior(invalid_handle_message_);
    return found->second;
  }

  void erase(handle_type handle) {
    at(handle);
    objects_.erase(handle);
  }

  template <class Predicate>
  void erase_if(Predicate should_erase) {
    for (auto entry = objects_.begin(); entry != objects_.end();) {
      entry = should_erase(entry->second) ? objects_.erase(entry) : std::next(entry);
    }
  }

  [[nodiscard]] std::size_t size() const { return objects_.size(); }
  [[nodiscard]] auto begin() const { return objects_.begin(); }
  [[nodiscard]] auto end() const { return objects_.end(); }

 private:
  const char* invalid_handle_message_;
  std::uintptr_t last_handle_ = 0x1000;  // Above the values of the special stream handles.
  std::unordered_map<handle_type, Object> objects_;
};

}  // namespace sim::detail
