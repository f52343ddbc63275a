// The C interface's state for each thread, and the functions that src/bindings/runtime calls.
#pragma once

#include <gputime/gputime.h>
#include <gputime/region.hpp>

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace gputime::bindings {

struct named_region {
  std::string name;
  detail::frame* frame = nullptr;  ///< Null while regions are off.
};

struct thread_state {
  /// The first `depth` are open. The rest are kept, so that a warm call allocates nothing.
  std::vector<named_region> regions;
  std::size_t depth = 0;
  std::string message;
};

thread_state& get_thread_state();

/// Stores `message` for `gputime_message`, and returns `status`.
GPUTIME_API gputime_status set_error(gputime_status status, std::string_view message) noexcept;

/// `stream` and `source` are null for a host region.
GPUTIME_API gputime_status begin_region(const char* name, std::size_t length, cudaStream_t stream,
                                        const detail::translation_unit_info* source) noexcept;

/// No exception may reach C or Fortran.
template <class Function>
gputime_status catch_exceptions(Function function) noexcept {
  try {
    return function();
  } catch (const std::exception& exception) {
    return set_error(gputime_failed, exception.what());
  }
}

}  // namespace gputime::bindings
