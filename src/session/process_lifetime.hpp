// Ties the profiler session to the process: first use, fork and exit.
#pragma once

namespace gputime::session {

/// Makes this copy of the library the process's profiler, unless it has one.
void start_profiler();

}  // namespace gputime::session
