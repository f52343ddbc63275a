// Reads and changes single members of `gputime::settings`.
#pragma once

#include <gputime/settings.hpp>

namespace test {

/// Whether GPUTIME_CLOCK or `select_clock` selected CUPTI. Otherwise CUDA events are selected:
/// pinned_clock.cpp ensures that the library's default never applies.
inline bool is_cupti_selected() {
  return gputime::current_settings().clock == gputime::gpu_clock::cupti;
}

inline void select_clock(gputime::gpu_clock clock) {
  gputime::settings settings = gputime::current_settings();
  settings.clock = clock;
  gputime::configure(settings);
}

inline void select_cupti() { select_clock(gputime::gpu_clock::cupti); }

inline void enable_trace() {
  gputime::settings settings = gputime::current_settings();
  settings.trace = true;
  gputime::configure(settings);
}

}  // namespace test
