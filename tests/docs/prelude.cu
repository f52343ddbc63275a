// Declarations that the documentation's C++ code blocks assume.
#include <gputime/gputime.hpp>

#include <chrono>
#include <cstdint>
#include <iostream>

// The text next to a code block mentions these headers.
#include <gputime/with/cublas.hpp>
#include <gputime/with/cusparse.hpp>

extern cudaStream_t stream;
extern dim3 grid, block;
extern int n, steps, rank;
extern float *a, *b, *x, *y, *from, *to, *out;

extern int nx, ny;
extern float* cells;

extern int rows, cols, nnz;
extern int *row, *col, *offsets, *out_col;
extern float *value, *out_value;

extern gputime::measure_options options;
void before(cudaStream_t);
void after(cudaStream_t);

__global__ void kernel();
__global__ void relax(float*, float* = nullptr);
__global__ void axpy(float*, float*, std::int64_t = 0);
template <class T, int Width>
__global__ void add(T*, T*, T*) {}
