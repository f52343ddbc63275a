#include <harness/process.hpp>

#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <string>

namespace bench {
namespace {

double read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (static_cast<double>(time.tv_sec) * 1e9) + static_cast<double>(time.tv_nsec);
}

double read_status_bytes(const std::string& key) {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word && word != key;) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace

double read_wall_clock() { return read_clock(CLOCK_MONOTONIC); }

void busy_wait(std::chrono::nanoseconds duration) {
  const double end = read_wall_clock() + static_cast<double>(duration.count());
  while (read_wall_clock() < end) {
  }
}

double read_thread_cpu_clock() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

double read_process_cpu_clock() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

double get_resident_bytes() {
  malloc_trim(0);  // Otherwise a leak could reuse freed pages without raising the RSS.
  return read_status_bytes("VmRSS:");
}

// Some sandboxes do not report VmHWM.
double get_peak_resident_bytes() {
  return std::max(read_status_bytes("VmHWM:"), read_status_bytes("VmRSS:"));
}

}  // namespace bench
