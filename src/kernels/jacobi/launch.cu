#include <gputime/detail/error/require.hpp>
#include <gputime/prewarm.hpp>  // Registers this file's kernels for prewarming.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <utility>

#include "launch.hpp"
#include "one_sweep.cuh"
#include "tile.cuh"
#include "tuning.hpp"

namespace gputime::kernels::stencil {
namespace {

cudaLaunchConfig_t make_strip_launch_config(grid_extent size, cudaStream_t stream) {
  return {strip::get_block_count(size), strip::column_count, 0, stream, nullptr, 0};
}

int get_device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  GPUTIME_DETAIL_REQUIRE(cudaGetDevice(&device));
  GPUTIME_DETAIL_REQUIRE(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

template <class T>
using tile_kernel = void (*)(sweep_pass<T>, tile_grid);

template <class T, std::size_t Index = 0>
tile_kernel<T> get_tile_kernel(std::size_t shape_index) {
  if constexpr (Index + 1 < std::size(patch_shapes<T>)) {
    if (shape_index > Index) return get_tile_kernel<T, Index + 1>(shape_index);
  }
  constexpr patch_shape shape = patch_shapes<T>[Index];
  return sweep_tiles<patch<T, shape.width, shape.height>, shape.resident_warp_count>;
}

template <class T>
bool are_rows_aligned(const T* grid, grid_extent size) {
  return size.nx % cell_vector<T>::length == 0 &&
         reinterpret_cast<std::uintptr_t>(grid) % alignof(cell_vector<T>) == 0;
}

template <class T>
void launch_tiles(const sweep_pass<T>& pass, const blocking_parameters& blocking,
                  bool overlaps_previous_pass, cudaStream_t stream) {
  const x_tiling columns = make_x_tiling<T>(pass.size, blocking, pass.sweep_count);
  const y_tiling rows = make_y_tiling<T>(pass.size, blocking, pass.sweep_count);
  const tile_grid tiles{
      columns, rows, static_cast<unsigned>(columns.get_tile_count()),
      are_rows_aligned(pass.input, pass.size) && are_rows_aligned(pass.output, pass.size)};
  cudaLaunchAttribute overlap_attribute{};
  overlap_attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap_attribute.val.programmaticStreamSerializationAllowed = 1;

  cudaLaunchConfig_t config{};
  config.gridDim = tiles.tiles_per_row * static_cast<unsigned>(rows.get_tile_count());
  config.blockDim = {warp_size, static_cast<unsigned>(blocking.warp_count)};
  config.dynamicSmemBytes = get_shared_bytes<T>(blocking, pass.sweep_count);
  config.stream = stream;
  config.attrs = &overlap_attribute;
  config.numAttrs = overlaps_previous_pass ? 1 : 0;
  GPUTIME_DETAIL_REQUIRE(
      cudaLaunchKernelEx(&config, get_tile_kernel<T>(blocking.shape_index), pass, tiles));
}

}  // namespace

template <class T>
pass_launcher<T> kernel_launchers<T>::make_one_sweep_launcher() {
  return {
      residual_mode::every_sweep, 1, [](const sweep_pass<T>& pass, cudaStream_t stream) {
        const cudaLaunchConfig_t config = make_strip_launch_config(pass.size, stream);
        GPUTIME_DETAIL_REQUIRE(cudaLaunchKernelEx(&config, sweep_strips<T>, pass.input, pass.output,
                                                  pass.size, pass.residuals, pass.condition));
      }};
}

template <class T>
pass_launcher<T> kernel_launchers<T>::make_blocked_launcher(grid_extent size, residual_mode mode) {
  const device_limits device{get_device_attribute(cudaDevAttrMultiProcessorCount),
                             get_device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor)};
  // The selection can take as long as a short run, so each thread keeps its last one per mode.
  using selection_key = std::tuple<std::int64_t, std::int64_t, int, int>;
  thread_local std::pair<selection_key, blocking_parameters> selections[2];
  auto& selection = selections[mode == residual_mode::every_sweep ? 1 : 0];
  const selection_key key{size.nx, size.ny, device.multiprocessor_count,
                          device.shared_bytes_per_multiprocessor};
  if (selection.first != key) selection = {key, select_blocking<T>(size, mode, device)};
  return make_tile_launcher(selection.second, mode);
}

template <class T>
pass_launcher<T> kernel_launchers<T>::make_tile_launcher(const blocking_parameters& blocking,
                                                         residual_mode mode) {
  const tile_kernel<T> kernel = get_tile_kernel<T>(blocking.shape_index);
  cudaFuncAttributes kernel_attributes{};
  GPUTIME_DETAIL_REQUIRE(cudaFuncGetAttributes(&kernel_attributes, kernel));
  // The limit is the same for all grids, because solvers on other threads share it.
  GPUTIME_DETAIL_REQUIRE(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)));

  // Code compiled for an architecture below sm_90 does not wait for the previous pass, even when it
  // runs on a newer GPU.
  const bool overlaps_previous_pass = kernel_attributes.ptxVersion >= 90;
  return {mode, blocking.max_sweeps, [=](const sweep_pass<T>& pass, cudaStream_t stream) {
            launch_tiles(pass, blocking, overlaps_previous_pass, stream);
          }};
}

template <class T>
void kernel_launchers<T>::find_max_magnitude(const T* grid, grid_extent size,
                                             magnitude_bits<T>* result, cudaStream_t stream) {
  const cudaLaunchConfig_t config = make_strip_launch_config(size, stream);
  GPUTIME_DETAIL_REQUIRE(
      cudaLaunchKernelEx(&config, stencil::find_max_magnitude<T>, grid, size, result));
}

template struct kernel_launchers<float>;
template struct kernel_launchers<double>;

}  // namespace gputime::kernels::stencil
