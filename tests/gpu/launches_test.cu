// The launch and memset functions that the linker wrappers intercept. The simulator implements only
// some of them.
#include <gputime/gputime.hpp>

#include <support/assertions.hpp>
#include <support/platform.hpp>
#include <support/recording_observer.hpp>
#include <support/workload.cuh>

#include <array>
#include <cstddef>

// The symbols that these functions resolve to under `--default-stream per-thread`.
extern "C" {
cudaError_t cudaLaunchKernel_ptsz(const void*, dim3, dim3, void**, std::size_t, cudaStream_t);
cudaError_t cudaLaunchCooperativeKernel_ptsz(const void*, dim3, dim3, void**, std::size_t,
                                             cudaStream_t);
cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t*, const void*, void**);
cudaError_t cudaMemset_ptds(void*, int, std::size_t);
cudaError_t cudaMemsetAsync_ptsz(void*, int, std::size_t, cudaStream_t);
}

// Not in an unnamed namespace, which nvcc's generated code confuses with the one in `test`.
static __global__ void store_launch_shape(unsigned* shape) {
  unsigned shared_bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  *shape = (gridDim.y << 24U) | (blockDim.z << 16U) | shared_bytes;
}

TEST_CASE("each launch and memset wrapper reports one call and forwards its arguments",
          "[events]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  unsigned* result = nullptr;
  GPUTIME_CHECK(cudaMallocHost(&result, sizeof *result));
  const auto check_submission = [&](unsigned expected, const auto& call) {
    *result = 0;
    test::recording_observer observer;
    auto& installed_observer = gputime::detail::get_process_state().observer;
    auto* const library_observer = installed_observer.exchange(&observer);
    const cudaError_t status = call();
    installed_observer = library_observer;
    GPUTIME_CHECK(status);
    REQUIRE(observer.calls.size() == 1);
    CHECK(observer.calls[0].has_succeeded == true);
    GPUTIME_CHECK(cudaDeviceSynchronize());
    CHECK(*result == expected);
  };

  constexpr unsigned shape = 0x02'03'0040;
  const cudaLaunchConfig_t config{{1, 2, 1}, {1, 1, 3}, 0x40, stream, nullptr, 0};
  const auto* const kernel = reinterpret_cast<const void*>(store_launch_shape);
  std::array<void*, 1> kernel_arguments{static_cast<void*>(&result)};
  check_submission(shape, [&] {
    store_launch_shape<<<config.gridDim, config.blockDim, config.dynamicSmemBytes, stream>>>(
        result);
    return cudaPeekAtLastError();
  });
  using launch_function = decltype(&cudaLaunchKernel_ptsz);
  for (const launch_function launch : std::array<launch_function, 4>{
           cudaLaunchKernel, cudaLaunchKernel_ptsz, cudaLaunchCooperativeKernel,
           cudaLaunchCooperativeKernel_ptsz}) {
    check_submission(shape, [&] {
      return launch(kernel, config.gridDim, config.blockDim, kernel_arguments.data(),
                    config.dynamicSmemBytes, stream);
    });
  }
  for (const auto launch : {cudaLaunchKernelExC, cudaLaunchKernelExC_ptsz}) {
    check_submission(shape, [&] { return launch(&config, kernel, kernel_arguments.data()); });
  }
  for (const auto memset_function : {cudaMemset, cudaMemset_ptds}) {
    check_submission(0x07'07'07, [&] { return memset_function(result, 7, 3); });
  }
  for (const auto memset_function : {cudaMemsetAsync, cudaMemsetAsync_ptsz}) {
    check_submission(0x07'07'07, [&] { return memset_function(result, 7, 3, stream); });
  }
  GPUTIME_CHECK(cudaFreeHost(result));
}
