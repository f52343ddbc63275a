#include <simulator/sim.hpp>
#include <support/platform.hpp>

namespace test {

void skip_without_gpu() {}

bool is_simulated() { return true; }

void busy_wait(std::chrono::nanoseconds duration) { sim::advance_host_time(duration); }

std::string get_program_path(const std::string& name) {
  return GPUTIME_TEST_PROGRAMS "/sim/" + name;
}

}  // namespace test
