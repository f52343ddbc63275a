#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/cuda/event_query.hpp>
#include <gputime/duration.hpp>

#include <cstddef>
#include <new>
#include <vector>

namespace gputime::detail {

/// A move-only owner of events, which it returns to their context's pool on destruction.
class event_lease {
 public:
  explicit event_lease(context& owning_context) noexcept : context_{&owning_context} {}

  /// Acquires `event_count` events. Throws `gputime::error` if they cannot be created.
  GPUTIME_MAY_THROW event_lease(context& owning_context, std::size_t event_count)
      : event_lease{owning_context} {
    require_success(owning_context.acquire_events(event_count, events));
  }
  ~event_lease() { release_events(); }
  event_lease(event_lease&&) noexcept = default;
  event_lease& operator=(event_lease&& other) noexcept {
    release_events();
    context_ = other.context_;
    events.swap(other.events);
    return *this;
  }
  event_lease(const event_lease&) = delete;
  event_lease& operator=(const event_lease&) = delete;

  [[nodiscard]] context& get_context() const noexcept { return *context_; }

  /// Returns the time from `events[start_index]` to `events[end_index]`. Throws `gputime::error`
  /// unless both have completed.
  [[nodiscard]] GPUTIME_MAY_THROW duration get_elapsed_time(std::size_t start_index,
                                                            std::size_t end_index) const {
    duration elapsed{};
    require_success(query_elapsed_time(events[start_index], events[end_index], elapsed));
    return elapsed;
  }

  std::vector<CUevent> events;

 private:
  void release_events() noexcept {
    if (events.empty()) return;
#ifdef __cpp_exceptions
    try {
      context_->release_events(events);
    } catch (const std::bad_alloc&) {
      events.clear();  // The driver frees them when the context is destroyed.
    }
#else
    context_->release_events(events);
#endif
  }

  context* context_;
};

}  // namespace gputime::detail
