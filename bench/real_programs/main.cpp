// usage: real_programs NAME [--trace | --wait]
//
// Runs one program, then prints its regions' reference times. `--trace` adds CUPTI's activity
// records to those. `--wait` prints a line after start-up, then waits for the end of standard
// input.
#include <real_programs/programs.hpp>
#include <real_programs/reference/recorder.hpp>

#include <gputime/prewarm.hpp>

#include <iostream>
#include <map>
#include <string_view>

#include "cuda_resources.hpp"

int main(int argc, char** argv) try {
  const std::map<std::string_view, void (*)(cudaStream_t)> programs{
      {"conjugate_gradient", real_programs::run_conjugate_gradient},
      {"relaxation", real_programs::run_relaxation},
      {"training", real_programs::run_training}};
  const auto program = programs.find(argc > 1 ? argv[1] : "");
  const std::string_view option = argc > 2 ? argv[2] : "";
  if (program == programs.end() || argc > 3 ||
      (argc == 3 && option != "--trace" && option != "--wait")) {
    std::cerr << "usage: real_programs conjugate_gradient|relaxation|training [--trace|--wait]\n";
    return 2;
  }
  if (!gputime::prewarm_current_device().ok()) return 1;
  // After prewarming: gputime does not use CUPTI if the library was loaded before it started.
  real_programs::start_recorder(option == "--trace");
  const auto stream = make_stream();
  if (option == "--wait") {
    std::cout << "ready\n" << std::flush;
    std::cin.get();
  }
  program->second(stream.get());
  real_programs::print_references();
} catch (const std::exception& exception) {
  std::cerr << "real_programs: " << exception.what() << '\n';
  return 1;
}
