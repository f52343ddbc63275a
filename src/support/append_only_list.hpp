#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace gputime::support {

/// A list that any thread may append to or iterate over without a lock, newest element first.
/// Elements keep their addresses until the list is destroyed.
template <class Element>
class append_only_list {
  struct node {
    Element element;
    node* next;
  };

 public:
  class iterator {
   public:
    using value_type = Element;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    explicit iterator(node* position) noexcept : position_{position} {}

    Element& operator*() const noexcept { return position_->element; }
    iterator& operator++() noexcept {
      position_ = position_->next;
      return *this;
    }
    iterator operator++(int) noexcept {
      return iterator{std::exchange(position_, position_->next)};
    }
    bool operator==(const iterator&) const = default;

   private:
    node* position_ = nullptr;
  };

  append_only_list() = default;
  append_only_list(const append_only_list&) = delete;
  append_only_list& operator=(const append_only_list&) = delete;
  ~append_only_list() {
    for (node* position = head_; position != nullptr;) {
      delete std::exchange(position, position->next);
    }
  }

  template <class... Arguments>
  Element& emplace(Arguments&&... arguments) {
    auto* const added = new node{Element(std::forward<Arguments>(arguments)...), head_};
    while (!head_.compare_exchange_weak(added->next, added)) {
    }
    return added->element;
  }

  [[nodiscard]] iterator begin() const noexcept { return iterator{head_}; }
  [[nodiscard]] iterator end() const noexcept { return {}; }

 private:
  std::atomic<node*> head_{nullptr};
};

}  // namespace gputime::support
