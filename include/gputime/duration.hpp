#pragma once

#include <chrono>

namespace gputime {

/// The type of every time that gputime returns. It converts implicitly to any floating-point
/// duration:
///
///     std::chrono::duration<double, std::micro> us = watch.elapsed();
using duration = std::chrono::duration<double, std::nano>;

}  // namespace gputime
