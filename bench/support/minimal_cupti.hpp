// A baseline: the minimal CUPTI client that attributes kernels to regions, by external correlation.
#pragma once

#include <cstdint>

namespace bench::minimal_cupti {

/// Enables activity tracing for the rest of the process. `push_correlation_id` opens a region.
void start_tracing();

/// Flushes the activity buffers, and returns the number of kernel records so far.
std::uint64_t get_kernel_count();

}  // namespace bench::minimal_cupti
