#pragma once

#include <support/workload_spec.hpp>

namespace bench {

/// Returns the reference time of one call of a workload from workloads.hpp, in nanoseconds: the
/// median time from the start of its first operation to the end of its last, in CUPTI's records of
/// the workload without timers. A child process records them, because CUPTI slows launches once it
/// is attached.
double get_reference_time(const workload_spec& workload);

}  // namespace bench
