#pragma once

#include <gputime/detail/export.hpp>
#include <gputime/detail/process_state.hpp>
#include <gputime/detail/runtime_hooks.hpp>

namespace gputime::detail {

/// Starts the compiled library and returns its hooks. The symbol is weak, so its address is null if
/// the program does not link the library.
GPUTIME_API __attribute__((weak)) runtime_hooks* start_library() noexcept;

/// Starts the compiled library if the calling executable or plugin links it. Returns null if it
/// does not, and no other part of the process has started the library.
GPUTIME_LOCAL inline runtime_hooks* get_runtime_hooks() noexcept {
  return &start_library != nullptr ? start_library() : get_process_state().hooks.load();
}

}  // namespace gputime::detail
