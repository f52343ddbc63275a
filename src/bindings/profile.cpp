#include <gputime/profile.hpp>

#include "bindings/thread_state.hpp"

gputime_status gputime_write(const char* destination) {
  if (destination == nullptr) {
    return gputime::bindings::set_error(gputime_bad_argument, "The destination is null.");
  }
  return gputime::bindings::catch_exceptions([=] {
    gputime::write(gputime::snapshot(), destination);
    return gputime_ok;
  });
}

gputime_status gputime_reset() {
  return gputime::bindings::catch_exceptions([] {
    gputime::reset();
    return gputime_ok;
  });
}
