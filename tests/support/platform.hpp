// The differences between the simulated and the real GPU, for tests that run on both.
#pragma once

#include <chrono>
#include <string>

namespace test {

/// Skips the test case if there is no GPU. Makes no CUDA call, so CUDA stays uninitialized.
void skip_without_gpu();

bool is_simulated();

/// Keeps the calling thread busy for `duration`, without calling CUDA.
void busy_wait(std::chrono::nanoseconds duration);

/// @return The path of program or plugin `name` from tests/programs, as linked for this platform.
std::string get_program_path(const std::string& name);

}  // namespace test
