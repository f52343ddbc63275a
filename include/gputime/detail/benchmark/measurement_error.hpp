#pragma once

#include <gputime/error.hpp>

#include <string>

namespace gputime::detail {

/// Builds the exception that `measure` and `compare` throw. `source` describes the CUDA failure, if
/// there was one.
inline error make_measurement_error(const std::string& reason, const error::origin& source = {}) {
  return error{"gputime cannot measure: " + reason, source};
}

}  // namespace gputime::detail
