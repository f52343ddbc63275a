#pragma once

#include <functional>
#include <string_view>

namespace gputime::support {

/// Receives a writer's output in chunks, so that no format needs the whole file in memory.
using text_sink = std::function<void(std::string_view)>;

}  // namespace gputime::support
