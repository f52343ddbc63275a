// Sets GPUTIME_CLOCK=events unless the variable is already set, so that neither a test executable
// that runs outside ctest nor its child processes depend on the library's default.
#include <cstdlib>

namespace {

// The priority runs it before any static initializer can read the settings.
[[gnu::constructor(101)]] void pin_clock() { setenv("GPUTIME_CLOCK", "events", /*overwrite=*/0); }

}  // namespace
