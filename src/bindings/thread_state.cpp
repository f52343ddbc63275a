#include "bindings/thread_state.hpp"

#include <gputime/detail/process_state.hpp>

#include <pthread.h>

#include <new>
#include <utility>

namespace gputime::bindings {
namespace {

// A pointer, since a thread-local object is destroyed before exit handlers, which may use regions.
thread_local thread_state* current_thread_state = nullptr;

}  // namespace

thread_state& get_thread_state() {
  if (current_thread_state == nullptr) {
    static const pthread_key_t thread_exit_key = [] {
      detail::prevent_unload();
      pthread_key_t key{};
      pthread_key_create(&key, [](void*) { delete std::exchange(current_thread_state, nullptr); });
      return key;
    }();
    current_thread_state = new thread_state;
    pthread_setspecific(thread_exit_key, current_thread_state);
  }
  return *current_thread_state;
}

gputime_status set_error(gputime_status status, std::string_view message) noexcept {
  try {
    get_thread_state().message = message;
  } catch (const std::bad_alloc&) {
    return gputime_failed;
  }
  return status;
}

}  // namespace gputime::bindings

const char* gputime_message() {
  using gputime::bindings::current_thread_state;
  return current_thread_state != nullptr ? current_thread_state->message.c_str() : "";
}
