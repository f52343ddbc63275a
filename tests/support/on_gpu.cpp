#include <support/platform.hpp>

#include <catch2/catch_test_macros.hpp>

#include <filesystem>

namespace test {

void skip_without_gpu() {
  using std::filesystem::exists;
  if (!exists("/dev/nvidiactl") && !exists("/dev/dxg")) SKIP("This machine has no NVIDIA GPU.");
}

bool is_simulated() { return false; }

void busy_wait(std::chrono::nanoseconds duration) {
  const auto deadline = std::chrono::steady_clock::now() + duration;
  while (std::chrono::steady_clock::now() < deadline) {
  }
}

std::string get_program_path(const std::string& name) {
  return GPUTIME_TEST_PROGRAMS "/gpu/" + name;
}

}  // namespace test
