#include "injection.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "state.hpp"

namespace sim::detail {

void load_injected_tool() {
  const char* const path = std::getenv("CUDA_INJECTION64_PATH");
  if (path == nullptr || *path == '\0') return;
  get_process_state().mutex.unlock();
  void* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* const initialize_injection =
      library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
  if (initialize_injection != nullptr) reinterpret_cast<int (*)()>(initialize_injection)();
  get_process_state().mutex.lock();
}

}  // namespace sim::detail
