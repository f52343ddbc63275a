#include <real_programs/kernels.hpp>
#include <real_programs/reference/recorder.hpp>

#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>  // Registers this file's kernels for prewarming.

#include <thrust/fill.h>
#include <thrust/reduce.h>
#include <thrust/system/cuda/execution_policy.h>

#include <algorithm>
#include <limits>

namespace real_programs {
namespace probed_kernels {

constexpr int block_size = 256;

/// Calls `body(i)` for each `i` below `count`, in a grid-stride loop.
template <class Body>
__device__ void for_each_index(int count, Body body) {
  const auto stride = static_cast<int>(gridDim.x * blockDim.x);
  for (auto i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x); i < count; i += stride)
    body(i);
}

/// Writes the sum of the threads' `value` to `total`.
__device__ void write_block_sum(double value, double* total) {
  __shared__ double sums[block_size];
  sums[threadIdx.x] = value;
  for (unsigned half = block_size / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) *total = sums[0];
}

__global__ void invert_diagonal(probe target, const int* row_offsets, const int* columns,
                                const double* values, double* inverse, int row_count) {
  const probe_scope scope{target};
  for_each_index(row_count, [&](int row) {
    for (int i = row_offsets[row]; i < row_offsets[row + 1]; ++i) {
      if (columns[i] == row) inverse[row] = 1 / values[i];
    }
  });
}

__global__ void multiply_elements(probe target, const double* a, const double* b, double* product,
                                  int count) {
  const probe_scope scope{target};
  for_each_index(count, [&](int i) { product[i] = a[i] * b[i]; });
}

__global__ void sweep_grid(probe target, const double* u, const double* source, double* next,
                           double weight, int width) {
  const probe_scope scope{target};
  const int interior_width = width - 2;
  for_each_index(interior_width * interior_width, [&](int cell) {
    const int i = (((cell / interior_width) + 1) * width) + (cell % interior_width) + 1;
    next[i] = weight * (source[i] + u[i - 1] + u[i + 1] + u[i - width] + u[i + width]);
  });
}

__global__ void update_ghost_cells(probe target, double* u, int width) {
  const probe_scope scope{target};
  const int last_row = (width - 1) * width;
  for_each_index(width - 2, [&](int index) {
    const int column = index + 1;
    const int row = column * width;
    u[column] = u[column + width];
    u[last_row + column] = u[last_row + column - width];
    u[row] = u[row + 1];
    u[row + width - 1] = u[row + width - 2];
  });
}

__global__ void sum_squared_differences(probe target, const double* a, const double* b,
                                        double* partial_sums, int count) {
  const probe_scope scope{target};
  double sum = 0;
  for_each_index(count, [&](int i) { sum += (a[i] - b[i]) * (a[i] - b[i]); });
  write_block_sum(sum, partial_sums + blockIdx.x);
}

__global__ void add_partial_sums(probe target, const double* partial_sums, double* total) {
  const probe_scope scope{target};
  double sum = 0;
  for_each_index(partial_sum_count, [&](int i) { sum += partial_sums[i]; });
  write_block_sum(sum, total);
}

__global__ void add_bias(probe target, float* activations, const float* bias, int width, int count,
                         bool applies_relu) {
  const probe_scope scope{target};
  for_each_index(count, [&](int i) {
    const float value = activations[i] + bias[i % width];
    activations[i] = applies_relu ? fmaxf(value, 0) : value;
  });
}

__global__ void compute_softmax_loss(probe target, const float* logits, const int* labels,
                                     float* losses, float* gradient, int width, int sample_count) {
  const probe_scope scope{target};
  for_each_index(sample_count, [&](int sample) {
    const int first = sample * width;
    float maximum = logits[first];
    for (int i = 1; i < width; ++i) maximum = fmaxf(maximum, logits[first + i]);
    float sum = 0;
    for (int i = 0; i < width; ++i) sum += expf(logits[first + i] - maximum);
    for (int i = 0; i < width; ++i) {
      const float probability = expf(logits[first + i] - maximum) / sum;
      gradient[first + i] =
          (probability - (i == labels[sample] ? 1.0F : 0.0F)) / static_cast<float>(sample_count);
    }
    losses[sample] = logf(sum) + maximum - logits[first + labels[sample]];
  });
}

__global__ void mask_relu_gradient(probe target, const float* activations, float* gradient,
                                   int count) {
  const probe_scope scope{target};
  for_each_index(count, [&](int i) { gradient[i] = activations[i] > 0 ? gradient[i] : 0; });
}

__global__ void apply_momentum_step(probe target, float* parameters, float* velocity,
                                    const float* gradient, float learning_rate, int count) {
  const probe_scope scope{target};
  for_each_index(count, [&](int i) {
    velocity[i] = (0.9F * velocity[i]) + gradient[i];
    parameters[i] -= learning_rate * velocity[i];
  });
}

/// Launches `kernel` with `thread_count` threads, or with fewer if that exceeds 1,024 blocks.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(probe, Parameters...), int thread_count, cudaStream_t stream,
            Arguments... arguments) {
  const auto block_count =
      static_cast<unsigned>(std::min((thread_count + block_size - 1) / block_size, 1'024));
  const probe target = acquire_probe();
  GPUTIME_LAUNCH(kernel<<<block_count, block_size, 0, stream>>>(target, arguments...));
}

}  // namespace probed_kernels

void invert_diagonal(const int* row_offsets, const int* columns, const double* values,
                     double* inverse, int row_count, cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::invert_diagonal, row_count, stream, row_offsets, columns,
                         values, inverse, row_count);
}

void multiply_elements(const double* a, const double* b, double* product, int count,
                       cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::multiply_elements, count, stream, a, b, product, count);
}

void sweep_grid(const double* u, const double* source, double* next, double diagonal, int width,
                cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::sweep_grid, width * width, stream, u, source, next,
                         1 / diagonal, width);
}

void update_ghost_cells(double* u, int width, cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::update_ghost_cells, width, stream, u, width);
}

void sum_squared_differences(const double* a, const double* b, double* partial_sums, int count,
                             cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::sum_squared_differences,
                         partial_sum_count * probed_kernels::block_size, stream, a, b, partial_sums,
                         count);
}

void add_partial_sums(const double* partial_sums, double* total, cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::add_partial_sums, probed_kernels::block_size, stream,
                         partial_sums, total);
}

void add_bias(float* activations, const float* bias, int width, int sample_count, bool applies_relu,
              cudaStream_t stream) {
  const int count = width * sample_count;
  probed_kernels::launch(probed_kernels::add_bias, count, stream, activations, bias, width, count,
                         applies_relu);
}

void compute_softmax_loss(const float* logits, const int* labels, float* losses, float* gradient,
                          int width, int sample_count, cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::compute_softmax_loss, sample_count, stream, logits, labels,
                         losses, gradient, width, sample_count);
}

void mask_relu_gradient(const float* activations, float* gradient, int count, cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::mask_relu_gradient, count, stream, activations, gradient,
                         count);
}

void apply_momentum_step(float* parameters, float* velocity, const float* gradient,
                         float learning_rate, int count, cudaStream_t stream) {
  probed_kernels::launch(probed_kernels::apply_momentum_step, count, stream, parameters, velocity,
                         gradient, learning_rate, count);
}

void fill_values(float* values, int count, float value, cudaStream_t stream) {
  thrust::fill_n(thrust::cuda::par.on(stream), values, count, value);
}

float compute_sum(const float* values, int count, cudaStream_t stream) {
  return thrust::reduce(thrust::cuda::par.on(stream), values, values + count);
}

namespace {

struct select_larger {
  __host__ __device__ double operator()(double a, double b) const { return a < b ? b : a; }
};

}  // namespace

double compute_maximum(const double* values, int count, cudaStream_t stream) {
  return thrust::reduce(thrust::cuda::par.on(stream), values, values + count,
                        std::numeric_limits<double>::lowest(), select_larger{});
}

}  // namespace real_programs
