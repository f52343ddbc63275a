// A bare CUPTI activity client. It does not subscribe, so gputime can still attach its callbacks.
#pragma once

#include <cstdint>
#include <vector>

namespace real_programs {

/// A kernel, copy or memset.
struct traced_operation {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t external_id = 0;  ///< The innermost `bench::push_correlation_id` at its submission.
  bool is_probed = false;
  bool is_pageable_copy = false;
};

/// Loads CUPTI and traces the rest of the process.
void start_operation_trace();

/// Returns the completed operations that were submitted under an external correlation ID.
std::vector<traced_operation> read_operation_trace();

}  // namespace real_programs
