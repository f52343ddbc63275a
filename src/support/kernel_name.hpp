#pragma once

#include <string>

namespace gputime::support {

/// Returns "relax<float, 4>" for "_Z5relaxIfLi4EEvPT_": the demangled name without its return type,
/// parameters, anonymous namespaces and the module identifiers that nvcc adds for internal linkage.
/// A `symbol` that is not mangled is returned unchanged.
std::string demangle_kernel_name(const char* symbol);

}  // namespace gputime::support
