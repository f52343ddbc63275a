// Context lookup and synchronization.
#pragma once

#include "objects.hpp"

namespace sim::detail {

/// Returns the calling thread's current context.
/// @throws api_error If there is none, or if it is inactive.
context_state& get_current_context();

/// Returns the current context for a runtime call, first creating and binding the primary context
/// if necessary.
context_state& get_runtime_context();

/// Returns `context`.
/// @throws api_error CUDA_ERROR_ILLEGAL_ADDRESS once a kernel in `context` has faulted.
context_state& require_no_fault(context_state& context);

/// Waits for all operations in `context`.
/// @throws api_error If a stream of `context` is being captured, or if a kernel has faulted.
void synchronize(context_state& context);

}  // namespace sim::detail
