#pragma once

// Exports a symbol from the compiled library, which is built with hidden visibility by default.
#define GPUTIME_API __attribute__((visibility("default")))

// Gives each executable or shared object its own copy of an inline function. Each may link its own
// CUDA runtime, and an exported static variable would prevent a plugin from being unloaded.
#define GPUTIME_LOCAL __attribute__((visibility("hidden")))

// Marks inline code that throws or catches `gputime::error`, directly or through a call. Under
// -fno-exceptions it behaves differently, so it gets another symbol name, and the linker cannot
// substitute one version for the other.
#ifdef __cpp_exceptions
#define GPUTIME_MAY_THROW
#else
#define GPUTIME_MAY_THROW __attribute__((abi_tag("no_exceptions")))
#endif
