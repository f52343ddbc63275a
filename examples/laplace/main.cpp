// Solves one problem serially, with OpenMP and with both GPU methods, and prints the results in one
// table. In the report, compare the bandwidth of the GPU methods: one sweep per launch reaches
// nearly the bandwidth of a device-to-device copy, so only moving fewer bytes can be faster.
#include <gputime/prewarm.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "laplace.hpp"

namespace {

struct solver_run {
  std::string path;
  solution result;
  std::chrono::duration<double> wall_time;
};

/// Initializes the GPU and loads the solver's kernels, so that no solver's time includes either.
bool prewarm_gpu() {
  const auto prewarmed = gputime::prewarm_current_device();
  std::cout << prewarmed << '\n';
  if (!prewarmed.ok()) std::cout << "No GPU was used: all times are host times.\n\n";
  return prewarmed.ok();
}

void print_results_table(const laplace_problem& problem, const std::vector<solver_run>& runs) {
  std::printf("Residuals on a %zu x %zu grid\n%9s", problem.size, problem.size, "iteration");
  for (const solver_run& run : runs) std::printf("%10s", run.path.c_str());
  for (std::size_t i = 0; i < runs.front().result.residuals.size(); ++i) {
    std::printf("\n%9zu", i * report_every);
    for (const solver_run& run : runs) std::printf("%10.6f", run.result.residuals.at(i));
  }
  std::printf("\n%9s", "wall time");
  for (const solver_run& run : runs) std::printf("%8.3f s", run.wall_time.count());
  std::printf("\n\n");
  std::fflush(stdout);
}

bool solutions_match(const std::vector<solver_run>& runs) {
  const solution& first = runs.front().result;
  return std::all_of(runs.begin() + 1, runs.end(), [&](const solver_run& other) {
    return other.result.grid == first.grid && other.result.residuals == first.residuals;
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, solution (*)(const laplace_problem&)> solvers{
      {"serial", solve_serially},
      {"openmp", solve_with_openmp},
      {"one-sweep", solve_on_gpu_one_sweep},
      {"gpu", solve_on_gpu}};
  laplace_problem problem;
  std::vector<std::string> paths{"serial", "openmp", "one-sweep", "gpu"};

  CLI::App app{"Jacobi sweeps for Laplace's equation, timed by gputime"};
  app.option_defaults()->always_capture_default();
  app.add_option("--size", problem.size, "Cells per side")->check(CLI::Range(3, 1'000'000));
  app.add_option("--iterations", problem.iterations, "Maximum number of sweeps")
      ->check(CLI::Range(1, 100'000'000));
  app.add_option("--paths", paths, "Solvers to run")->delimiter(',')->check(CLI::IsMember(solvers));
  CLI11_PARSE(app, argc, argv);

  std::vector<solver_run> runs;
  for (const std::string& path : paths) {
    if (path == "one-sweep" || path == "gpu") {
      static const bool has_gpu = prewarm_gpu();
      if (!has_gpu) continue;
    }
    const auto start = std::chrono::steady_clock::now();
    runs.push_back({path, solvers.at(path)(problem), std::chrono::steady_clock::now() - start});
  }
  if (runs.empty()) return 1;

  print_results_table(problem, runs);
  if (solutions_match(runs)) return 0;
  std::cerr << "laplace: the solutions differ\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << "laplace: " << error.what() << '\n';
  return 1;
}
