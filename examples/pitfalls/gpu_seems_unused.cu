// A time alone does not show whether the GPU was used, or used efficiently. This copy runs at the
// device's memory bandwidth; with --fallback it runs on the CPU, inside the same GPU region.
#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>

#include <algorithm>
#include <string_view>
#include <vector>

#include "cuda_resources.hpp"
#include "support.hpp"

constexpr unsigned element_count = 1 << 24;  // 256 MiB per array: too large for any cache.

__global__ void copy_kernel(const float4* source, float4* destination) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  destination[i] = source[i];
}

// Like many libraries, this silently falls back to the CPU for data that is not in device memory.
void copy_array(const float4* source, float4* destination) {
  cudaPointerAttributes attributes{};
  GPUTIME_CHECK(cudaPointerGetAttributes(&attributes, source));
  if (attributes.type == cudaMemoryTypeDevice) {
    GPUTIME_LAUNCH(copy_kernel<<<element_count / 256, 256>>>(source, destination));
  } else {
    std::copy_n(source, element_count, destination);
  }
}

int main(int argc, char** argv) try {
  const bool fallback = argc > 1 && std::string_view{argv[1]} == "--fallback";
  gputime::prewarm_current_device();
  const auto device_data = allocate_device_array<float4>(std::size_t{2} * element_count);
  std::vector<float4> host_data(std::size_t{2} * element_count);
  if (!fallback) upload(host_data, device_data, nullptr);
  float4* const data = fallback ? host_data.data() : device_data.get();

  constexpr int call_count = 100;
  const auto naive_time = measure_naive_time([data] {
    for (int i = 0; i < call_count; ++i) {
      gputime::scoped_timer timer{"copy"};
      timer.bytes(2 * sizeof(float4) * element_count);
      copy_array(data, data + element_count);
    }
    GPUTIME_CHECK(cudaDeviceSynchronize());
  });
  print_time_comparison(naive_time / call_count, "copy");
} catch (const gputime::error& error) {
  return report_error(error);
}
