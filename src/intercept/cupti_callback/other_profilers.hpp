#pragma once

#include <optional>
#include <string>

namespace gputime::intercept::cupti_callback {

/// CUPTI allows one subscriber, so a subscription would lock out a profiler that starts later. This
/// checks for signs of one. It takes the dynamic loader's lock, and makes no CUDA call.
/// @return The sign that was found, such as "a Python interpreter is present", or nullopt.
std::optional<std::string> may_other_profiler_need_cupti();

}  // namespace gputime::intercept::cupti_callback
