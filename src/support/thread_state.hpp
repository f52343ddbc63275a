#pragma once

#include <cstdint>
#include <string>

namespace gputime::support {

/// @param thread_id The kernel's id of a thread of this process.
/// @return Whether it is blocked, as on a futex. False if it is runnable or has exited.
bool is_thread_sleeping(std::uint64_t thread_id);

/// @return The name of the calling thread, which has at most 15 bytes.
std::string get_thread_name();

}  // namespace gputime::support
