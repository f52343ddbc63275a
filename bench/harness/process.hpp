// The clocks (in nanoseconds) and the memory use (in bytes) of this process.
#pragma once

#include <chrono>

namespace bench {

double read_wall_clock();
double read_thread_cpu_clock();
double read_process_cpu_clock();

/// Spins on the calling thread for `duration`, without any CUDA call.
void busy_wait(std::chrono::nanoseconds duration);

double get_resident_bytes();
double get_peak_resident_bytes();

}  // namespace bench
