// Controls the simulated cuCtxRecordEvent.
#pragma once

#include <functional>

#pragma GCC visibility push(default)

namespace sim {

/// Sets a function that runs just after each cuCtxRecordEvent, on the calling thread. It may call
/// CUDA, and so stands in deterministically for another thread that submits work at that moment.
/// @param callback The function, or an empty one for none.
void set_context_event_callback(std::function<void()> callback);

}  // namespace sim

#pragma GCC visibility pop
