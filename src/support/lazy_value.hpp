#pragma once

#include <memory>

namespace gputime::support {

/// A copyable value that is allocated when it is first modified, and reads as `Value{}` until then.
template <class Value>
class lazy_value {
 public:
  lazy_value() = default;
  lazy_value(const lazy_value& other)
      : value_{other.value_ ? std::make_unique<Value>(*other.value_) : nullptr} {}
  lazy_value(lazy_value&&) noexcept = default;
  lazy_value& operator=(lazy_value other) noexcept {
    value_.swap(other.value_);
    return *this;
  }
  ~lazy_value() = default;

  [[nodiscard]] bool is_allocated() const noexcept { return value_ != nullptr; }

  const Value& operator*() const { return value_ ? *value_ : get_default(); }
  const Value* operator->() const { return &**this; }

  Value& get_mutable() {
    if (!value_) [[unlikely]]
      value_ = std::make_unique<Value>();
    return *value_;
  }

 private:
  /// Never destroyed, since it may be read after static destructors have run.
  static const Value& get_default() {
    static const Value* const default_value = new Value{};
    return *default_value;
  }

  std::unique_ptr<Value> value_;
};

}  // namespace gputime::support
