#include <harness/gpu.hpp>
#include <support/untuned_kernels.hpp>

#include <gputime/check.hpp>

namespace bench {
namespace {

constexpr unsigned tile_width = 32;

__device__ unsigned get_thread_index() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

__global__ void clamp_kernel(const float* input, float* output) {
  output[get_thread_index()] = fminf(input[get_thread_index()], 0.5F);
}

__global__ void transpose_kernel(const float* input, float* output) {
  __shared__ float block_cells[tile_width][tile_width + 1];
  const unsigned width = gridDim.x * tile_width;
  const unsigned x = blockIdx.x * tile_width;
  const unsigned y = blockIdx.y * tile_width;
  for (unsigned row = threadIdx.y; row < tile_width; row += blockDim.y)
    block_cells[row][threadIdx.x] = input[((y + row) * width) + x + threadIdx.x];
  __syncthreads();
  for (unsigned row = threadIdx.y; row < tile_width; row += blockDim.y)
    output[((x + row) * width) + y + threadIdx.x] = block_cells[threadIdx.x][row];
}

__global__ void warp_sum_kernel(const float* input, float* output) {
  float sum = 0;
  for (unsigned i = get_thread_index(); i < 1U << 21U; i += gridDim.x * blockDim.x) sum += input[i];
  for (unsigned offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(~0U, sum, offset);
  if (threadIdx.x % 32 == 0) output[get_thread_index() / 32] = sum;
}

__global__ void histogram_kernel(const float* input, float* output) {
  atomicAdd(output + static_cast<unsigned>(input[get_thread_index()] * 65'536), 1.0F);
}

__global__ void gather_kernel(const float* input, float* output) {
  output[get_thread_index()] = input[(get_thread_index() * 2'654'435'761U) >> 12U];
}

__global__ void scan_kernel(const float* input, float* output) {
  __shared__ float sums[1'024];
  float sum = input[get_thread_index()];
  for (unsigned offset = 1; offset < blockDim.x; offset *= 2) {
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= offset) sum += sums[threadIdx.x - offset];
    __syncthreads();
  }
  output[get_thread_index()] = sum;
}

__global__ void matrix_product_kernel(const float* input, float* output) {
  const unsigned order = blockDim.x;
  float sum = 0;
  for (unsigned k = 0; k < order; ++k)
    sum += input[(blockIdx.x * order) + k] * input[(k * order) + threadIdx.x];
  output[get_thread_index()] = sum;
}

__global__ void gravity_kernel(const float* input, float* output) {
  const float position = input[get_thread_index()];
  float force = 0;
  for (unsigned i = 0; i < 384; ++i) {
    const float distance = input[i] - position;
    const float inverse = rsqrtf((distance * distance) + 0.01F);
    force += distance * inverse * inverse * inverse;
  }
  output[get_thread_index()] = force;
}

}  // namespace

std::vector<std::pair<std::string, std::function<void()>>> make_untuned_launches(const float* input,
                                                                                 float* output) {
  const auto bind_kernel = [=](void (*kernel)(const float*, float*), dim3 grid, dim3 block) {
    return std::function<void()>{
        [=] { GPUTIME_LAUNCH(kernel<<<grid, block, 0, get_main_stream()>>>(input, output)); }};
  };
  return {{"clamp", bind_kernel(clamp_kernel, 4, 128)},
          {"transpose", bind_kernel(transpose_kernel, dim3{32, 32}, dim3{tile_width, 8})},
          {"warp_sum", bind_kernel(warp_sum_kernel, 200, 512)},
          {"histogram", bind_kernel(histogram_kernel, 512, 256)},
          {"gather", bind_kernel(gather_kernel, 2'048, 384)},
          {"scan", bind_kernel(scan_kernel, 600, 1'024)},
          {"product", bind_kernel(matrix_product_kernel, 160, 160)},
          {"gravity", bind_kernel(gravity_kernel, 96, 192)}};
}

}  // namespace bench
