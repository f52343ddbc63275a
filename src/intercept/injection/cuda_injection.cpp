// The entry point that the CUDA driver calls, inside cuInit, in the library that
// CUDA_INJECTION64_PATH names.
#include <gputime/detail/environment.hpp>

#include "intercept/injection/options.hpp"
#include "session/injection_api.hpp"
#include "support/run_state_directory.hpp"

namespace gputime::intercept::injection {
namespace {

void report_process_stage(support::process_stage stage) {
  if (const auto directory = support::run_state_directory::from_environment())
    directory->record_stage(stage);
}

__attribute__((destructor)) void report_exit() {
  report_process_stage(support::process_stage::exited);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver chooses the name.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  report_process_stage(support::process_stage::started_cuda);
  session::attach_to_program(detail::get_environment_switch(notify_variable, false));
  return 1;
}

}  // namespace gputime::intercept::injection
