// Converts a sparse matrix on all devices concurrently, with one OpenMP thread per device, first
// with gputime::kernels and then with cuSPARSE. With --no-prewarm, most of each thread's time is
// CUDA initialization.
#include <gputime/gputime.hpp>
#include <gputime/with/cusparse.hpp>

#include <cuda_runtime.h>
#include <CLI/CLI.hpp>

#include <chrono>
#include <cstdio>
#include <iostream>

#include "matrix.hpp"

namespace {

bool convert_and_verify(int device, const coo_matrix& input, const csr_matrix& expected) {
  const auto start = std::chrono::steady_clock::now();
  GPUTIME_CHECK(cudaSetDevice(device));
  const conversion_results results = convert_on_gpu(input);
  const std::chrono::duration<double> wall_time = std::chrono::steady_clock::now() - start;
  const bool is_correct = results.gputime_result == expected && results.cusparse_result == expected;
  std::printf("device %d: %zu entries in %.3f s of wall time, %s\n", device, input.values.size(),
              wall_time.count(), is_correct ? "verified" : "WRONG");
  return is_correct;
}

}  // namespace

int main(int argc, char** argv) {
  int size = 250'000;
  bool prewarm = true;
  CLI::App app{"COO to CSR on every GPU, with gputime's kernels and with cuSPARSE"};
  app.add_option("--size", size, "Rows and columns")
      ->capture_default_str()
      ->check(CLI::Range(32, 64'000'000));
  app.add_flag("--prewarm,!--no-prewarm", prewarm, "Initialize the devices first (the default)");
  CLI11_PARSE(app, argc, argv);

  // An exception must not propagate out of an OpenMP parallel region.
  gputime::on_error(gputime::exit_on_error);
  int device_count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&device_count); status != cudaSuccess) {
    std::cerr << "No GPU was used, and there is no CPU path: " << cudaGetErrorString(status)
              << '\n';
    return 1;
  }
  if (prewarm) std::cout << gputime::prewarm_all_devices(gputime::warm_cusparse) << '\n';

  const csr_matrix expected = make_random_matrix(size);
  const coo_matrix input = make_shuffled_coo(expected);
  int failure_count = 0;
#pragma omp parallel for num_threads(device_count) reduction(+ : failure_count)
  for (int device = 0; device < device_count; ++device) {
    if (!convert_and_verify(device, input, expected)) ++failure_count;
  }
  std::fflush(stdout);
  return failure_count == 0 ? 0 : 1;
}
