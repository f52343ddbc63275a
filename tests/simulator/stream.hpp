// Stream creation, lookup and synchronization.
#pragma once

#include "api_call.hpp"
#include "objects.hpp"

namespace sim::detail {

stream_state& add_stream(context_state& context, unsigned flags);

/// Returns the stream of `handle`. The null, legacy and per-thread handles refer to streams of the
/// current context.
/// @throws api_error If the stream's context has faulted.
stream_state& get_driver_stream(CUstream handle);

/// Like `get_driver_stream`, but first creates and binds the primary context if necessary.
stream_state& get_runtime_stream(CUstream handle);

/// Waits for all operations submitted to `stream`.
/// @throws api_error If the call conflicts with a capture, or if a kernel has faulted.
void synchronize(stream_state& stream);

/// Runs a driver function on the stream `handle`. `body` takes the `stream_state`.
template <class Body>
CUresult invoke_driver_stream_api(const traced_call& call, CUstream handle, Body body) {
  return invoke_driver_api(call, [&] { body(get_driver_stream(handle)); });
}

/// Likewise for a runtime function, which makes the driver call `call`.
template <class Body>
cudaError_t invoke_runtime_stream_api(const char* function_name, const traced_call& call,
                                      CUstream handle, Body body) {
  return invoke_runtime_api(function_name, [&] {
    stream_state& stream = get_runtime_stream(handle);
    invoke_as_driver_call(call, [&] { body(stream); });
  });
}

}  // namespace sim::detail
