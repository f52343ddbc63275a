// What `gputime run` needs of the library, inside a program that was not built with it. Defined in
// public_api.cpp.
#pragma once

#include <gputime/region.hpp>

#include <string_view>

namespace gputime::session {

/// Starts the CUPTI backend, if the settings select it. The driver may be initializing meanwhile.
/// With `prints_launches`, each launch is printed on stderr. From then on, a background thread
/// watches the devices' throttling and writes checkpoints.
void attach_to_program(bool prints_launches) noexcept;

/// Opens a region for one of the program's NVTX ranges; null if regions are off. Any thread may
/// pass it to `detail::close_region`. A range that never launches anything becomes a host region.
detail::frame* open_nvtx_range(std::string_view name) noexcept;

/// Resets the profile, and restarts the calling thread's open regions, so that they too omit what
/// came before. No other thread may close one of them meanwhile.
void discard_warm_up() noexcept;

}  // namespace gputime::session
