// Compares both Jacobi methods bit for bit with the reference loop on the host.
#include <gputime/kernels/jacobi.hpp>
#include <gputime/profile.hpp>

#include <kernels/jacobi/launch.hpp>
#include <support/assertions.hpp>
#include <support/jacobi_reference.hpp>
#include <support/platform.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <random>
#include <utility>
#include <vector>

namespace jacobi_test {
namespace {

namespace stencil = gputime::kernels::stencil;
using gputime::kernels::jacobi;
using gputime::kernels::jacobi_method;
using gputime::kernels::detail::workspace;
using test::jacobi_reference;
using test::make_random_grid;

constexpr jacobi_method methods[] = {jacobi_method::blocked, jacobi_method::one_sweep};

/// Compares `count` values. Signs of zero must match; NaN payloads need not, because they differ
/// between processors.
template <class T>
bool are_identical(const T* a, const T* b, std::size_t count = 1) {
  if (std::memcmp(a, b, count * sizeof(T)) == 0) return true;
  return std::equal(a, a + count, b, [](T x, T y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  });
}

template <class T>
void copy_cells(T* destination, const T* source, std::size_t count) {
  GPUTIME_CHECK(cudaMemcpy(destination, source, count * sizeof(T), cudaMemcpyDefault));
}

template <class T>
bool device_matches(const T* device_cells, const T* expected, std::size_t count) {
  std::vector<T> actual(count);
  copy_cells(actual.data(), device_cells, count);
  return are_identical(actual.data(), expected, count);
}

/// Runs one solver repeatedly from the same initial grid. The device grid has guard cells on both
/// sides, and starts `misalignment` cells past an aligned address.
template <class T>
class solver_fixture {
 public:
  solver_fixture(test::host_grid<T> initial_grid, std::size_t sweep_count,
                 std::size_t misalignment = 0)
      : reference{std::move(initial_grid), sweep_count},
        guard_(64 + misalignment, T{7}),
        memory_{(get_cell_count() + 2 * guard_.size()) * sizeof(T)},
        solver_{reference.initial_grid.nx, reference.initial_grid.ny} {
    copy_cells(get_grid() - guard_.size(), guard_.data(), guard_.size());
    copy_cells(get_grid() + get_cell_count(), guard_.data(), guard_.size());
  }

  void check_run(std::size_t max_iterations, T tolerance, std::size_t report_every = 0) {
    const std::size_t sweep_count = reference.count_iterations(max_iterations, tolerance);
    for (const jacobi_method method : methods) {
      CAPTURE(sizeof(T), reference.initial_grid.nx, reference.initial_grid.ny, max_iterations,
              tolerance, report_every, method);
      gputime::kernels::jacobi_options<T> options{static_cast<std::int64_t>(max_iterations),
                                                  tolerance, method};
      std::size_t next_report = 0;
      if (report_every > 0) {
        options.report_every = static_cast<std::int64_t>(report_every);
        options.report = [&](std::int64_t sweep, T residual) {
          REQUIRE(static_cast<std::size_t>(sweep) == next_report);
          REQUIRE(are_identical(&residual, &reference.residuals.at(next_report)));
          next_report += report_every;
        };
      }
      copy_cells(get_grid(), reference.initial_grid.cells.data(), get_cell_count());
      const auto [iterations, residual] = solver_.run(get_grid(), options);
      REQUIRE(static_cast<std::size_t>(iterations) == sweep_count);
      REQUIRE(are_identical(&residual, &reference.residuals[sweep_count - 1]));
      REQUIRE(
          device_matches(get_grid(), reference.grids[sweep_count - 1].data(), get_cell_count()));
      REQUIRE(device_matches(get_grid() - guard_.size(), guard_.data(), guard_.size()));
      REQUIRE(device_matches(get_grid() + get_cell_count(), guard_.data(), guard_.size()));
      if (report_every > 0)
        REQUIRE(next_report == (sweep_count + report_every - 1) / report_every * report_every);
    }
  }

  /// Checks stopping by `max_iterations` and by `tolerance` at each sweep from `first_sweep` on.
  void check_every_stopping_point(std::size_t first_sweep = 0) {
    for (std::size_t i = first_sweep; i < reference.residuals.size(); ++i) {
      check_run(i + 1, 0);
      if (!std::isnan(reference.residuals[i]))
        check_run(reference.residuals.size(), reference.residuals[i], i % 4);
    }
  }

  const jacobi_reference<T> reference;

 private:
  std::size_t get_cell_count() const { return reference.initial_grid.cells.size(); }
  T* get_grid() const { return memory_.get_pointer<T>() + guard_.size(); }

  std::vector<T> guard_;
  workspace memory_;
  jacobi<T> solver_;
};

template <class T>
void check_shapes(std::mt19937& rng) {
  std::vector<std::pair<std::size_t, std::size_t>> shapes{{3, 3},
                                                          {4, 3},
                                                          {3, 700},
                                                          {700, 3},
                                                          {64, 64},
                                                          {65, 65},
                                                          {128, 128},
                                                          {129, 127},
                                                          // Many tiles, all on the boundary.
                                                          {4, 40'000},
                                                          {40'000, 5}};
  while (shapes.size() < 22) shapes.emplace_back(4 * (1 + rng() % 70), 3 + rng() % 200);
  while (shapes.size() < 30) shapes.emplace_back(3 + rng() % 280, 3 + rng() % 200);
  for (const auto& [nx, ny] : shapes) {
    solver_fixture<T> fixture{make_random_grid<T>(nx, ny, rng), 37, rng() % 2 * (rng() % 4)};
    fixture.check_run(37, 0, 10);
    fixture.check_run(37, fixture.reference.residuals[rng() % 37]);
  }
}

template <class T>
void check_many_tiles(std::mt19937& rng) {
  for (const std::size_t nx : {1100U, 1099U}) {
    solver_fixture<T> fixture{make_random_grid<T>(nx, 900, rng), 23};
    fixture.check_run(23, 0, 7);
    fixture.check_run(23, fixture.reference.residuals[21]);
  }
}

template <class T>
void check_stopping_criteria(std::mt19937& rng) {
  solver_fixture<T>{make_random_grid<T>(148, 141, rng), 50}.check_every_stopping_point();
  solver_fixture<T>{make_random_grid<T>(5, 30'000, rng), 26}.check_every_stopping_point();
  // Stopping points on both sides of batch boundaries.
  solver_fixture<T> long_fixture{make_random_grid<T>(33, 70, rng), 800};
  for (std::size_t i = 0; i < 800; i += 7)
    long_fixture.check_run(800, long_fixture.reference.residuals[i]);
}

/// In each run, the sweep after the first that meets the tolerance has a residual above the
/// tolerance, and is the last that `max_iterations` allows.
template <class T>
void check_increasing_residuals(std::mt19937& rng) {
  int increase_count = 0;
  for (int iteration = 0; iteration < 40; ++iteration) {
    solver_fixture<T> fixture{test::make_nearly_converged_grid<T>(7 + rng() % 8, 9, rng), 80};
    const std::vector<T>& residuals = fixture.reference.residuals;
    for (std::size_t i = 1; i < residuals.size(); ++i) {
      const T tolerance = residuals[i - 1];
      if (residuals[i] <= tolerance || fixture.reference.count_iterations(i, tolerance) < i)
        continue;
      fixture.check_run(i + 1, tolerance);
      ++increase_count;
    }
    fixture.check_run(80, 0);
  }
  CHECK(increase_count > 0);
}

template <class T>
void check_extreme_values(std::mt19937& rng) {
  using limits = std::numeric_limits<T>;
  solver_fixture<T>{make_random_grid<T>(72, 70, rng, 0, limits::min() / 8), 20}
      .check_every_stopping_point();
  solver_fixture<T>{make_random_grid<T>(72, 70, rng, 0, limits::max() / 4), 20}
      .check_every_stopping_point(17);
  solver_fixture<T>{make_random_grid<T>(72, 70, rng, 0, limits::max()), 20}
      .check_every_stopping_point(17);
  solver_fixture<T>{{9, 9, std::vector<T>(81, -T{0})}, 2}.check_every_stopping_point();

  for (const T non_finite : {limits::quiet_NaN(), -limits::quiet_NaN(), limits::infinity()}) {
    // In a corner, which no sweep reads, on two edges, and in the interior.
    for (const std::size_t cell : {0U, 70U, 140U * 50 - 1, 140U * 50 + 70}) {
      auto initial_grid = make_random_grid<T>(140, 100, rng);
      initial_grid.cells[cell] = non_finite;
      solver_fixture<T> fixture{initial_grid, 20};
      fixture.check_run(20, T{0.25}, 1);
      fixture.check_run(20, limits::infinity());
    }
    // As the only interior cell, the value is overwritten by the first sweep.
    solver_fixture<T>{{3, 3, {1, 2, 3, 4, non_finite, 6, 7, 8, 9}}, 3}.check_run(3, 1);
  }
}

/// Every pass but the last uses deferred scaling, unless that would lose bits of a very small cell.
template <class T>
void check_scaling(std::mt19937& rng) {
  using limits = std::numeric_limits<T>;
  constexpr std::size_t nx = 320;
  constexpr std::size_t ny = 150;
  constexpr std::size_t sweep_count = stencil::max_sweeps_per_pass + 1;
  for (int exponent = 1; exponent < 56; exponent += 6) {
    auto initial_grid = make_random_grid<T>(nx, ny, rng, T{1.5}, T{0.5});
    for (T& cell : initial_grid.cells)
      cell *= std::ldexp(limits::min(), exponent) * (rng() % 2 ? 1 : -1);
    solver_fixture<T>{initial_grid, sweep_count}.check_run(sweep_count, 0);
  }
  solver_fixture<T>{make_random_grid<T>(nx, ny, rng, limits::max() / 5, limits::max() / 25),
                    sweep_count}
      .check_run(sweep_count, 0);

  // One nonzero cell among zeros of both signs. The values that spread from it decay through the
  // subnormal range.
  auto initial_grid = make_random_grid<T>(nx, ny, rng, 0, 0);
  for (T& cell : initial_grid.cells) cell = rng() % 4 == 0 ? T{0} : -T{0};
  initial_grid.cells[nx * ny / 2 + nx / 2] = std::ldexp(limits::min(), 60);
  solver_fixture<T>{initial_grid, 70}.check_run(70, 0);
}

/// Makes `row_count` rows so small that the chunks which depend on them cannot be scaled.
template <class T>
void shrink_rows(test::host_grid<T>& grid, std::size_t first_row, std::size_t row_count) {
  const std::size_t end = std::min(grid.ny, first_row + row_count) * grid.nx;
  for (std::size_t i = first_row * grid.nx; i < end; ++i)
    grid.cells[i] *= 4 * std::numeric_limits<T>::min();
}

/// Runs one pass with the given `blocking`, which the solver might select only for a large grid.
template <class T>
void check_pass(const stencil::blocking_parameters& blocking,
                const test::host_grid<T>& initial_grid, bool needs_only_bound) {
  const int sweep_count = blocking.max_sweeps;
  const int unmeasured_count = needs_only_bound ? sweep_count - 1 : sweep_count / 2;
  const std::size_t cell_count = initial_grid.cells.size();
  const jacobi_reference<T> reference{initial_grid, static_cast<std::size_t>(sweep_count)};
  const workspace input{cell_count * sizeof(T)};
  const workspace output{cell_count * sizeof(T)};
  std::vector<T> residuals(sweep_count);
  const workspace device_residuals{residuals.size() * sizeof(T)};
  copy_cells(input.get_pointer<T>(), initial_grid.cells.data(), cell_count);
  copy_cells(device_residuals.get_pointer<T>(), residuals.data(), residuals.size());

  stencil::kernel_launchers<T>::make_tile_launcher(blocking, stencil::residual_mode::last_sweep)
      .launch(
          {input.get_pointer<T>(),
           output.get_pointer<T>(),
           {static_cast<std::int64_t>(initial_grid.nx), static_cast<std::int64_t>(initial_grid.ny)},
           sweep_count,
           unmeasured_count,
           device_residuals.get_pointer<stencil::magnitude_bits<T>>(),
           {},
           needs_only_bound},
          nullptr);
  REQUIRE(device_matches(output.get_pointer<T>(), reference.grids.back().data(), cell_count));
  copy_cells(residuals.data(), device_residuals.get_pointer<T>(), residuals.size());
  // A lower bound has the high 32 bits of the residual.
  const std::size_t ignored_bit_count = needs_only_bound ? 8 * (sizeof(T) - 4) : 0;
  for (int sweep = unmeasured_count; sweep < sweep_count; ++sweep) {
    REQUIRE(residuals[sweep] <= reference.residuals[sweep]);
    REQUIRE(stencil::to_bits(residuals[sweep]) >> ignored_bit_count ==
            stencil::to_bits(reference.residuals[sweep]) >> ignored_bit_count);
  }
}

template <class T>
void check_patch_shapes() {
  std::mt19937 rng{6};
  const auto draw = [&](int count) { return static_cast<int>(rng() % count); };
  for (std::size_t index = 0; index < std::size(stencil::patch_shapes<T>); ++index) {
    const stencil::patch_shape shape = stencil::patch_shapes<T>[index];
    const int tile_width = shape.width * stencil::warp_size;
    for (int trial = 0; trial < 16; ++trial) {
      // With these limits, the shared memory of every shape fits on every GPU.
      const stencil::blocking_parameters blocking{index, 3 + draw(2), 2 + draw(6), 2 + draw(11)};
      const int nx =
          tile_width + (trial % 2 == 0 ? 4 * draw(tile_width / 2) : draw(2 * tile_width));
      auto initial_grid = make_random_grid<T>(nx, 3 + draw(400), rng);
      if (trial % 4 >= 2) shrink_rows(initial_grid, rng() % initial_grid.ny, 40);
      CAPTURE(sizeof(T), index, trial);
      check_pass(blocking, initial_grid, trial < 12);
    }
  }
}

/// The reference loop would be too slow here, so the one-sweep method gives the expected values.
template <class T>
void check_large_grid(std::size_t nx, std::size_t ny) {
  CAPTURE(sizeof(T), nx, ny);
  std::mt19937 rng{6};
  auto initial_grid = make_random_grid<T>(nx, ny, rng);
  shrink_rows(initial_grid, ny / 3, 200);
  const std::size_t cell_count = nx * ny;
  const workspace memory{cell_count * sizeof(T)};
  T* const grid = memory.get_pointer<T>();
  jacobi<T> solver{nx, ny};

  copy_cells(grid, initial_grid.cells.data(), cell_count);
  const T tolerance = solver.run(grid, {77, 0, jacobi_method::one_sweep}).residual;
  std::vector<T> expected(cell_count);
  copy_cells(expected.data(), grid, cell_count);
  for (const std::int64_t max_iterations : {77, 200}) {
    copy_cells(grid, initial_grid.cells.data(), cell_count);
    const auto [iterations, residual] =
        solver.run(grid, {max_iterations, max_iterations == 77 ? 0 : tolerance});
    CHECK(iterations == 77);
    CHECK(residual == tolerance);
    CHECK(device_matches(grid, expected.data(), cell_count));
  }
}

template <class T>
void check_against_reference() {
  std::mt19937 rng{6};
  check_shapes<T>(rng);
  check_many_tiles<T>(rng);
  check_stopping_criteria<T>(rng);
  check_increasing_residuals<T>(rng);
  check_extreme_values<T>(rng);
  check_scaling<T>(rng);
}

void check_invalid_arguments() {
  const workspace memory{100 * sizeof(float)};
  float* const grid = memory.get_pointer<float>();
  std::vector<float> host_cells(81, 1);
  copy_cells(grid, host_cells.data(), host_cells.size());
  jacobi<float> solver{9, 9};
  CHECK_THROWS_WITH(solver.run(host_cells.data(), {}), test::contains_text("host memory"));
  CHECK_THROWS_WITH(solver.run(memory.get_pointer<float>(2), {}),
                    test::contains_text("not aligned"));
  CHECK_THROWS_WITH(solver.run(grid, {1, -1}), test::contains_text("tolerance is negative"));
  CHECK_THROWS_AS(jacobi<double>(1 << 20, 1 << 20), gputime::error);

  cudaGraph_t graph = nullptr;
  GPUTIME_CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  CHECK_THROWS_WITH(solver.run(grid, {}, cudaStreamPerThread), test::contains_text("capture"));
  GPUTIME_CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  GPUTIME_CHECK(cudaGraphDestroy(graph));

  jacobi<float> moved_solver = std::move(solver);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  CHECK_THROWS_WITH(solver.run(grid, {}), test::contains_text("moved from"));
  CHECK(moved_solver.run(grid, {0, 0}).iterations == 0);
  CHECK(moved_solver.run(grid, {std::numeric_limits<std::int64_t>::max(), 0}).iterations == 1);
  CHECK(device_matches(grid, host_cells.data(), host_cells.size()));
}

TEST_CASE("jacobi matches the reference loop's grid, iteration count and residuals", "[jacobi]") {
  test::skip_without_gpu();
  check_invalid_arguments();
  check_against_reference<float>();
  check_against_reference<double>();
  const gputime::profile profile = gputime::snapshot();
  for (const char* phase : {"sweeps", "checked sweeps", "roll back", "copy back"}) {
    CHECK(test::get_region(profile, std::string{"jacobi/"} + phase).calls > 0);
  }
}

TEST_CASE("jacobi matches the reference loop with every patch shape", "[jacobi]") {
  test::skip_without_gpu();
  check_patch_shapes<float>();
  check_patch_shapes<double>();
}

TEST_CASE("jacobi's methods agree on grids whose tiles have many chunks", "[jacobi]") {
  test::skip_without_gpu();
  check_large_grid<float>(4097, 3001);
  check_large_grid<double>(4100, 3000);
}

// The rows are periodic, so a short grid with the same first and last rows gives their expected
// values.
TEST_CASE("jacobi solves a grid of more than 2^31 cells", "[jacobi][huge]") {
  test::skip_without_gpu();
  constexpr std::size_t period = 31;
  constexpr std::size_t sweep_count = 21;
  std::mt19937 rng{6};
  for (const std::size_t nx : {1028U, 1027U}) {
    const std::size_t ny = (std::size_t{1} << 31U) / nx / period * period + 2 * period;
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    GPUTIME_CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    if (free_bytes < 9 * nx * ny) SKIP("The test needs 18 GiB of device memory.");

    auto initial_grid = make_random_grid<float>(nx, 6 * period, rng);
    for (std::size_t i = nx * period; i < initial_grid.cells.size(); ++i) {
      initial_grid.cells[i] = initial_grid.cells[i - nx * period];
    }
    const jacobi_reference<float> reference{initial_grid, sweep_count + 5};
    const float tolerance = reference.residuals[sweep_count - 1];
    const float* const expected = reference.grids[sweep_count - 1].data();
    const std::size_t half_cell_count = initial_grid.cells.size() / 2;

    const workspace memory{nx * ny * sizeof(float)};
    float* const grid = memory.get_pointer<float>();
    jacobi<float> solver{nx, ny};
    for (const jacobi_method method : methods) {
      CAPTURE(nx, method);
      copy_cells(grid, initial_grid.cells.data(), half_cell_count);
      for (std::size_t filled_count = half_cell_count; filled_count < nx * ny; filled_count *= 2) {
        copy_cells(grid + filled_count, grid, std::min(filled_count, nx * ny - filled_count));
      }
      const auto [iterations, residual] = solver.run(grid, {40, tolerance, method});
      CHECK(iterations == sweep_count);
      CHECK(residual == tolerance);
      CHECK(device_matches(grid, expected, half_cell_count));
      CHECK(device_matches(grid + nx * ny - half_cell_count, expected + half_cell_count,
                           half_cell_count));
    }
  }
}

}  // namespace
}  // namespace jacobi_test
