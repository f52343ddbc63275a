// The programs' own kernels and Thrust calls. All pointers are device pointers.
#pragma once

#include <cuda_runtime_api.h>

namespace real_programs {

// Conjugate gradient.

void invert_diagonal(const int* row_offsets, const int* columns, const double* values,
                     double* inverse, int row_count, cudaStream_t stream);
void multiply_elements(const double* a, const double* b, double* product, int count,
                       cudaStream_t stream);

// Relaxation, on a square grid of `width` cells a side, of which the outermost are ghost cells.

inline constexpr int partial_sum_count = 512;

/// One Jacobi sweep for `diagonal * u - (sum of the four neighbors) = source`.
void sweep_grid(const double* u, const double* source, double* next, double diagonal, int width,
                cudaStream_t stream);
/// Copies the outermost interior cells to the ghost cells, which makes the boundary insulating.
void update_ghost_cells(double* u, int width, cudaStream_t stream);
/// Writes `partial_sum_count` sums of the squares of `a - b`.
void sum_squared_differences(const double* a, const double* b, double* partial_sums, int count,
                             cudaStream_t stream);
void add_partial_sums(const double* partial_sums, double* total, cudaStream_t stream);

// Training. A matrix of activations has one column of `width` values for each sample.

void add_bias(float* activations, const float* bias, int width, int sample_count, bool applies_relu,
              cudaStream_t stream);
/// Writes each sample's cross-entropy loss, and the gradient of their mean.
void compute_softmax_loss(const float* logits, const int* labels, float* losses, float* gradient,
                          int width, int sample_count, cudaStream_t stream);
void mask_relu_gradient(const float* activations, float* gradient, int count, cudaStream_t stream);
void apply_momentum_step(float* parameters, float* velocity, const float* gradient,
                         float learning_rate, int count, cudaStream_t stream);

// Thrust. A function that returns a value synchronizes `stream`.

void fill_values(float* values, int count, float value, cudaStream_t stream);
float compute_sum(const float* values, int count, cudaStream_t stream);
double compute_maximum(const double* values, int count, cudaStream_t stream);

}  // namespace real_programs
