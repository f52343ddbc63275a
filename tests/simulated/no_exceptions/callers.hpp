// Calls of gputime from a translation unit that is compiled with -fno-exceptions.
#pragma once

#include <gputime/duration.hpp>
#include <gputime/measurement.hpp>
#include <gputime/prewarm_report.hpp>

namespace test::no_exceptions {

gputime::prewarm_report prewarm_first_device();
gputime::measurement measure_spin_kernel();
gputime::duration time_spin_kernel();
void check_invalid_launch();

/// Never called. It instantiates the remaining functions, for `check_exception_tags`.
void call_remaining_functions();

}  // namespace test::no_exceptions
