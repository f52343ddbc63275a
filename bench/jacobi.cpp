// The blocked Jacobi method against the one-sweep method and a simple temporal blocking kernel.
// Times are measured on the host around a whole run, so they include launches, residual downloads
// and the final copy.
#include <harness/gpu.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/jacobi_baselines.hpp>

#include <gputime/check.hpp>
#include <gputime/duration.hpp>
#include <gputime/kernels/jacobi.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

using gputime::kernels::jacobi_method;

template <class T>
class jacobi_problem {
 public:
  /// The benchmark's grid never reaches it, but the solver checks it throughout the run.
  static constexpr T tolerance = T{1} / 100'000;

  jacobi_problem(std::size_t nx, std::size_t ny)
      : cell_count_{nx * ny}, memory_{cell_count_ * sizeof(T)}, solver_{nx, ny} {}

  [[nodiscard]] T* get_grid() const { return memory_.get_pointer<T>(); }

  /// Reinitializes the grid and times `body`, which performs `sweep_count` sweeps. Returns the
  /// nanoseconds per sweep.
  template <class Body>
  metric_map measure_sweep_time(std::int64_t sweep_count, const Body& body) {
    fill_random_grid(get_grid(), cell_count_, get_main_stream());
    synchronize();
    const auto start = std::chrono::steady_clock::now();
    body();
    const gputime::duration elapsed = std::chrono::steady_clock::now() - start;
    return {{"sweep", elapsed.count() / static_cast<double>(sweep_count)}};
  }

  metric_map measure_solver(const gputime::kernels::jacobi_options<T>& options) {
    return measure_sweep_time(options.max_iterations, [&] {
      require(
          solver_.run(get_grid(), options, get_main_stream()).iterations == options.max_iterations,
          "the solver converged before max_iterations");
    });
  }

  /// Returns the nanoseconds per sweep of the one-sweep method and of the blocked method. Larger
  /// grids run fewer sweeps.
  std::pair<double, double> measure_both_methods() {
    const std::int64_t sweep_count = cell_count_ > 50'000'000 ? 240 : 1000;
    const std::int64_t one_sweep_count = cell_count_ > 50'000'000   ? 24
                                         : cell_count_ > 10'000'000 ? 200
                                                                    : 1000;
    const auto [one_sweep, blocked] = measure_interleaved(
        3, [&](const auto& options) { return measure_solver(options); },
        gputime::kernels::jacobi_options<T>{one_sweep_count, tolerance, jacobi_method::one_sweep},
        gputime::kernels::jacobi_options<T>{sweep_count, tolerance});
    return {one_sweep.at("sweep"), blocked.at("sweep")};
  }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> cells(cell_count_);
    GPUTIME_CHECK(
        cudaMemcpy(cells.data(), get_grid(), cell_count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return cells;
  }

 private:
  std::size_t cell_count_;
  gputime::kernels::detail::workspace memory_;
  gputime::kernels::jacobi<T> solver_;
};

/// Returns the baseline's nanoseconds per sweep at its fastest band height. Throws unless its grid
/// equals the solver's.
double measure_simple_blocking(jacobi_problem<float>& problem, int side_length) {
  constexpr int sweep_count = 20 * simple_blocking_depth;
  problem.measure_solver({sweep_count, 0});
  const std::vector<float> expected = problem.download();
  const gputime::kernels::detail::workspace scratch_grid{expected.size() * sizeof(float)};
  std::vector<double> sweep_times;
  for (const int band_rows : {48, 66, 84, 108, 132, 162}) {
    const auto run_sweeps = [&] {
      for (int completed_sweeps = 0; completed_sweeps < sweep_count;
           completed_sweeps += 2 * simple_blocking_depth) {
        launch_simple_blocking(problem.get_grid(), scratch_grid.get_pointer<float>(), side_length,
                               band_rows, get_main_stream());
        launch_simple_blocking(scratch_grid.get_pointer<float>(), problem.get_grid(), side_length,
                               band_rows, get_main_stream());
      }
      synchronize();
    };
    for (int round = 0; round < 2; ++round) {
      sweep_times.push_back(problem.measure_sweep_time(sweep_count, run_sweeps).at("sweep"));
    }
  }
  require(problem.download() == expected, "the grids of the baseline and the solver differ");
  return compute_minimum(sweep_times);
}

void benchmark_4096_grid() {
  constexpr int side_length = 4096;
  constexpr double target = 4200;
  jacobi_problem<float> problem{side_length, side_length};
  const auto [one_sweep, blocked] = problem.measure_both_methods();
  const double simple_blocking = measure_simple_blocking(problem, side_length);
  report_result({"Jacobi 4096² float, per sweep",
                 fmt::format("one-sweep {:.1f}, simple blocking {}", one_sweep / 1e3,
                             format_us(simple_blocking)),
                 format_us(blocked), format_us(target), blocked <= target});

  // Reporting every residual costs as much as the last sweeps before convergence do.
  const double every_residual =
      problem.measure_solver({1000, 0, jacobi_method::blocked, [](std::int64_t, float) {}})
          .at("sweep");
  report_result({"Jacobi 4096² float, every residual",
                 "one-sweep " + format_us(one_sweep),
                 format_us(every_residual),
                 "",
                 {}});
}

template <class T>
void benchmark_grid_sizes(const std::string& type_name) {
  constexpr double target = 4;
  const std::pair<std::size_t, std::size_t> sizes[] = {
      {256, 256},   {257, 255},   {384, 384},   {512, 512},    {700, 700},
      {1001, 1001}, {1024, 1024}, {1280, 1280}, {1535, 1537},  {2048, 2048},
      {4096, 4096}, {4097, 4095}, {256, 16384}, {16384, 256},  {301, 5001},
      {5001, 301},  {1151, 1151}, {4096, 256},  {16384, 16384}};
  std::vector<std::pair<double, result_row>> rows;
  for (const auto& [nx, ny] : sizes) {
    const auto [one_sweep, blocked] = jacobi_problem<T>{nx, ny}.measure_both_methods();
    const std::string name = fmt::format("{} {}x{}", type_name, nx, ny);
    set_counters(name, {{"one_sweep", one_sweep}, {"blocked", blocked}});
    const double speedup = one_sweep / blocked;
    rows.push_back({speedup,
                    {"Jacobi, min speedup: " + name, "one-sweep " + format_us(one_sweep),
                     format_ratio(speedup), format_ratio(target), speedup >= target}});
  }
  const auto by_speedup = [](const auto& a, const auto& b) { return a.first < b.first; };
  report_result(std::min_element(rows.begin(), rows.end(), by_speedup)->second);
}

void benchmark_large_double_grids() {
  constexpr double target = 2600;
  constexpr std::int64_t sweep_count = 960;
  const std::pair<std::size_t, std::size_t> sizes[] = {
      {8192, 8192}, {8193, 8191}, {16384, 16384}, {20478, 17828}};
  for (const auto& [nx, ny] : sizes) {
    jacobi_problem<double> problem{nx, ny};
    const auto [solver] = measure_interleaved(
        3, [&](const auto& options) { return problem.measure_solver(options); },
        gputime::kernels::jacobi_options<double>{sweep_count, jacobi_problem<double>::tolerance});
    const double updates_per_ns = static_cast<double>((nx - 2) * (ny - 2)) / solver.at("sweep");
    report_result({fmt::format("Jacobi {}x{} double, 10⁹ cell updates/s", nx, ny), "",
                   fmt::format("{:.0f}", updates_per_ns), fmt::format("{:.0f}", target),
                   updates_per_ns >= target});
  }
}

void benchmark_jacobi() {
  prewarm_device();
  benchmark_4096_grid();
  benchmark_grid_sizes<float>("float");
  benchmark_grid_sizes<double>("double");
  benchmark_large_double_grids();
}

const benchmark_registration jacobi_entry{"jacobi", required_hardware::gpu, benchmark_jacobi};

}  // namespace
}  // namespace bench
