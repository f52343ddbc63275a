#include "shared_library.hpp"

#include <cuda_runtime_api.h>

#include <mutex>
#include <stdexcept>
#include <string>

#include "context.hpp"
#include "state.hpp"

namespace sim::shared_library {
namespace {

void require_success(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error{std::string{"a call in the shared library failed with "} +
                           cudaGetErrorName(status)};
}

/// Registers the kernel at its first use, so that other tests' counts of kernels exclude it.
const void* get_kernel_symbol() {
  static const void* const symbol = [] {
    detail::process_state& state = detail::get_process_state();
    const std::lock_guard lock{state.mutex};
    detail::source_file& file = state.source_files.emplace_back();
    file.kernels.emplace_back("library_spin");
    state.kernel_symbols.insert({&file, {&file, 0}});
    return &file;
  }();
  return symbol;
}

/// Returns device memory of the current context that needs no allocating call, as a handle's
/// workspace would be.
const double* get_workspace() {
  static const double workspace = 0;
  const std::lock_guard lock{detail::get_process_state().mutex};
  detail::get_process_state().allocations[&workspace] = {
      &detail::get_current_context(), detail::memory_kind::device, sizeof workspace, nullptr};
  return &workspace;
}

}  // namespace

interval launch_spin(duration spin_duration, cudaStream_t stream) {
  long long nanoseconds = spin_duration.count();
  void* argument = &nanoseconds;
  require_success(cudaLaunchKernel(get_kernel_symbol(), 1, 1, &argument, 0, stream));
  return get_last_operation();
}

interval compute_dot_product(duration spin_duration, cudaStream_t stream) {
  const time_point start = launch_spin(spin_duration, stream).start;
  double result = 0;
  require_success(
      cudaMemcpyAsync(&result, get_workspace(), sizeof result, cudaMemcpyDeviceToHost, stream));
  const time_point end = get_last_operation().end;
  synchronize_stream(stream);
  return {start, end};
}

cudaStream_t create_stream() {
  cudaStream_t stream = nullptr;
  require_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void synchronize_stream(cudaStream_t stream) { require_success(cudaStreamSynchronize(stream)); }

void destroy_stream(cudaStream_t stream) { require_success(cudaStreamDestroy(stream)); }

}  // namespace sim::shared_library
