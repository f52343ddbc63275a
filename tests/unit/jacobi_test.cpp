// Tests of the parts of the Jacobi solver that need no GPU: validation, tiling, tuning and the
// rounding bound.
#include <gputime/kernels/jacobi.hpp>

#include <kernels/jacobi/rounding.hpp>
#include <kernels/jacobi/tiling.hpp>
#include <kernels/jacobi/tuning.hpp>
#include <kernels/jacobi/validation.hpp>
#include <support/assertions.hpp>
#include <support/jacobi_reference.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

namespace {

namespace stencil = gputime::kernels::stencil;

/// Checks the residual threshold for every pair of sweeps. Returns the number of pairs in which the
/// later residual is the larger.
template <class T>
int check_residual_thresholds(const test::host_grid<T>& initial_grid) {
  const test::jacobi_reference<T> reference{initial_grid, 40};
  T max_magnitude = 0;
  for (const T cell : initial_grid.cells) max_magnitude = std::max(max_magnitude, std::abs(cell));
  int increase_count = 0;
  int violation_count = 0;
  for (std::size_t last_sweep = 1; last_sweep < reference.residuals.size(); ++last_sweep) {
    for (std::size_t first_sweep = 0; first_sweep < last_sweep; ++first_sweep) {
      const T tolerance = reference.residuals[first_sweep];
      const int sweep_count = static_cast<int>(last_sweep - first_sweep + 1);
      increase_count += reference.residuals[last_sweep] > tolerance;
      violation_count +=
          reference.residuals[last_sweep] >
          stencil::compute_residual_threshold(tolerance, max_magnitude, sweep_count).value();
    }
  }
  CHECK(violation_count == 0);
  return increase_count;
}

template <class T>
void check_rounding_bound() {
  using limits = std::numeric_limits<T>;
  std::mt19937 rng{6};
  int normal_increase_count = 0;
  int subnormal_increase_count = 0;
  for (std::size_t nx = 3; nx < 30; ++nx) {
    normal_increase_count +=
        check_residual_thresholds(test::make_nearly_converged_grid<T>(nx, 9, rng));
    subnormal_increase_count += check_residual_thresholds(
        test::make_random_grid<T>(nx, 9, rng, limits::min(), 24 * limits::denorm_min()));
    check_residual_thresholds(test::make_random_grid<T>(nx, 4, rng, 0, limits::max() / 4));
  }
  CHECK(normal_increase_count > 0);
  CHECK(subnormal_increase_count > 0);

  CHECK(stencil::compute_residual_threshold<T>(0, 1, 16).value() < 33 * limits::epsilon());
  for (const T max_magnitude : {limits::max() / 2, limits::infinity(), limits::quiet_NaN()}) {
    CHECK_FALSE(stencil::compute_residual_threshold<T>(1, max_magnitude, 16));
  }
}

/// Checks that the tiles own each cell once and no cell of a halo, and update only interior cells.
template <class Tiling>
void check_spans(const Tiling& tiles) {
  CAPTURE(tiles.halo_width, tiles.cell_count);
  int next_owned = 0;
  for (int tile_index = 0; tile_index < tiles.get_tile_count(); ++tile_index) {
    const auto [origin, last_index, interior, owned] = tiles.get_span(tile_index);
    const int remaining_count = tiles.cell_count - origin;
    REQUIRE(origin + owned.begin == next_owned);
    REQUIRE(owned.end > owned.begin);
    REQUIRE((tile_index == 0 ? origin == 0 : origin > 0 && owned.begin >= tiles.halo_width));
    if (std::is_same_v<Tiling, stencil::x_tiling> && owned.end == remaining_count) {
      REQUIRE(remaining_count == std::min(tiles.cell_count, tiles.tile_length));
    } else {
      REQUIRE(owned.end <= tiles.tile_length - tiles.halo_width);
    }
    REQUIRE(last_index == std::min(remaining_count - 1, tiles.tile_length));
    for (const int i : {0, 1, last_index - 1, last_index}) {
      if (i < 0 || i >= tiles.tile_length) continue;
      REQUIRE(interior.contains(i) == ((origin > 0 || i > 0) && i < remaining_count - 1));
    }
    next_owned = origin + owned.end;
  }
  REQUIRE(next_owned == tiles.cell_count);
}

template <class T>
void check_blocking(stencil::grid_extent size, stencil::residual_mode mode,
                    const stencil::device_limits& device) {
  CAPTURE(sizeof(T), size.nx, size.ny, mode, device.multiprocessor_count);
  const stencil::blocking_parameters blocking = stencil::select_blocking<T>(size, mode, device);
  const int sweep_count = blocking.max_sweeps;
  const stencil::x_tiling columns = stencil::make_x_tiling<T>(size, blocking, sweep_count);
  const stencil::y_tiling rows = stencil::make_y_tiling<T>(size, blocking, sweep_count);
  REQUIRE((sweep_count >= 2 && sweep_count <= stencil::max_sweeps_per_pass));
  REQUIRE(blocking.warp_count <=
          stencil::patch_shapes<T>[blocking.shape_index].resident_warp_count);
  REQUIRE(stencil::get_shared_bytes<T>(blocking, sweep_count) <=
          device.shared_bytes_per_multiprocessor - 1024);
  REQUIRE((blocking.shape_index == 0 || size.nx >= columns.tile_length));
  REQUIRE((columns.get_stride() > 0 && rows.get_stride() > 0));
  REQUIRE(rows.tile_length <= stencil::max_tile_length);
  REQUIRE(std::int64_t{columns.get_tile_count()} * rows.get_tile_count() <=
          std::numeric_limits<int>::max());
}

}  // namespace

TEST_CASE("jacobi: no residual increases by more than the rounding bound", "[jacobi]") {
  check_rounding_bound<float>();
  check_rounding_bound<double>();
}

TEST_CASE("jacobi: each cell is owned by one tile, and lies outside that tile's halo", "[jacobi]") {
  constexpr int tile_length = 32;
  for (const int halo_width : {1, 4, 15}) {
    for (int cell_count = 3; cell_count < 150; ++cell_count) {
      check_spans(stencil::x_tiling{{cell_count, tile_length, halo_width}});
      check_spans(stencil::y_tiling{{cell_count, tile_length, halo_width}});
    }
  }
  constexpr int max_side_length = std::numeric_limits<std::int32_t>::max();
  check_spans(stencil::x_tiling{{max_side_length, 1 << 20, 15}});
  check_spans(stencil::y_tiling{{max_side_length, 1 << 20, 15}});
}

TEST_CASE("jacobi: the selected blocking is valid for any grid and device", "[jacobi]") {
  constexpr std::int64_t max_side_length = std::numeric_limits<std::int32_t>::max();
  std::vector<stencil::grid_extent> sizes{{3, 3},
                                          {512, max_side_length},
                                          {max_side_length, 3},
                                          {max_side_length, 512},
                                          {1 << 20, 1 << 20}};
  std::mt19937_64 rng{6};
  const auto draw_length = [&] {
    return 3 + static_cast<std::int64_t>(rng() >> (48 + rng() % 12));
  };
  while (sizes.size() < 60) sizes.push_back({draw_length(), draw_length()});
  for (const stencil::device_limits device :
       {stencil::device_limits{1, 64 << 10}, {84, 100 << 10}, {132, 228 << 10}}) {
    for (const stencil::grid_extent size : sizes) {
      for (const auto mode :
           {stencil::residual_mode::last_sweep, stencil::residual_mode::every_sweep}) {
        check_blocking<float>(size, mode, device);
        check_blocking<double>(size, mode, device);
      }
    }
  }
}

TEST_CASE("jacobi: invalid sizes and options throw an error that names the argument", "[jacobi]") {
  using solver = gputime::kernels::jacobi<float>;
  CHECK_THROWS_WITH(solver(2, 100), test::contains_text("2 x 100 has no interior cells"));
  CHECK_THROWS_WITH(solver(100, -1), test::contains_text("100 x -1 has no interior cells"));
  CHECK_THROWS_WITH(solver(std::size_t{1} << 31U, 3), test::contains_text("too large"));
  CHECK_THROWS_WITH(solver(1 << 21, 1 << 20), test::contains_text("too large"));
  CHECK_THROWS_AS(solver(0, 0), gputime::error);

  using limits = std::numeric_limits<float>;
  const auto validate = stencil::validate_options<float>;
  CHECK_THROWS_WITH(validate({-1, 0}), test::contains_text("max_iterations is -1"));
  CHECK_THROWS_WITH(validate({1, limits::quiet_NaN()}), test::contains_text("tolerance is NaN"));
  CHECK_THROWS_WITH(validate({1, -limits::denorm_min()}),
                    test::contains_text("tolerance is negative"));
  CHECK_THROWS_WITH(validate({1, 0, {}, [](std::int64_t, float) {}, 0}),
                    test::contains_text("report_every is 0"));
  CHECK_NOTHROW(validate({0, -0.0F}));
  CHECK_NOTHROW(validate({1, limits::infinity()}));
  CHECK_THROWS_WITH(stencil::validate_grid<float>(nullptr), test::contains_text("grid is null"));
}
