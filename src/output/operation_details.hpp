#pragma once

#include <gputime/operation.hpp>

#include <string>

namespace gputime::output {

/// @return A kernel's grid and block sizes, as in "64×64, 32×8", or the byte count and bandwidth of
/// a copy or memset. Empty for a kernel whose launch shape is unknown.
std::string format_operation_details(const operation& gpu_operation);

}  // namespace gputime::output
