// Lazy loading of kernels.
#pragma once

#include "objects.hpp"

namespace sim::detail {

/// Returns the instance in `context` of the kernel with host symbol `symbol`. It may not be loaded
/// yet.
/// @throws api_error If `symbol` is not registered, or if the device has no kernel image.
function_state& get_kernel_function(context_state& context, const void* symbol);

/// Loads `kernel` unless it is loaded: waits for the context's kernels and copies, then consumes
/// `cost` of host time.
void load_kernel(function_state& kernel, duration cost);

}  // namespace sim::detail
