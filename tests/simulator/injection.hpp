#pragma once

namespace sim::detail {

/// Loads the library named by CUDA_INJECTION64_PATH and calls its InitializeInjection, as cuInit
/// does. The caller must hold the process mutex, which is released during the call.
void load_injected_tool();

}  // namespace sim::detail
