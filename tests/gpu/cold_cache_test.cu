// The L2 flush of measure(), against a real cache.
#include <gputime/measure.hpp>

#include <support/assertions.hpp>
#include <support/platform.hpp>
#include <support/workload.cuh>

#include <chrono>
#include <cstddef>

namespace cold_cache_test {
namespace {

__global__ void sum_elements(const float4* elements, std::size_t count, float* result) {
  float sum = 0;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += std::size_t{gridDim.x} * blockDim.x) {
    sum += elements[i].x + elements[i].y + elements[i].z + elements[i].w;
  }
  if (sum != 0) *result = sum;
}

/// Each load depends on the previous one, so the time is the sum of their latencies. `offsets` is
/// all zeros.
__global__ void load_serially(unsigned* offsets, unsigned count, unsigned stride) {
  unsigned index = 0;
  while (index < count) index += stride + __ldcg(offsets + index);
  if (index == 0) *offsets = 1;
}

struct cache_fixture {
  cache_fixture() {
    test::skip_without_gpu();
    options.stream = test::make_stream();
    options.time_limit = std::chrono::milliseconds{100};
    l2_bytes = gputime::devices().at(0).l2_bytes;
    GPUTIME_CHECK(cudaMalloc(&buffer, 8 * l2_bytes));
    GPUTIME_CHECK(cudaMemset(buffer, 0, 8 * l2_bytes));
  }
  ~cache_fixture() { cudaFree(buffer); }
  cache_fixture(const cache_fixture&) = delete;
  cache_fixture& operator=(const cache_fixture&) = delete;

  gputime::duration measure_median(gputime::cache l2, const gputime::stream_work& body) {
    options.l2 = l2;
    return gputime::measure(body, options).median;
  }

  gputime::measure_options options;
  std::size_t l2_bytes = 0;
  char* buffer = nullptr;
};

}  // namespace

TEST_CASE_METHOD(cache_fixture, "a cold run takes as long as reading data that is not in the cache",
                 "[measure][events]") {
  constexpr std::size_t slice_count = 16;
  const std::size_t slice_length = 8 * l2_bytes / slice_count / sizeof(float4);
  const auto read_slice = [&](std::size_t slice_index, cudaStream_t stream) {
    sum_elements<<<256, 1024, 0, stream>>>(
        reinterpret_cast<float4*>(buffer) + slice_index * slice_length, slice_length,
        reinterpret_cast<float*>(buffer));
  };
  std::size_t run_count = 0;
  const gputime::duration expected = measure_median(gputime::cache::warm, [&](cudaStream_t stream) {
    read_slice(++run_count % slice_count, stream);
  });
  CHECK(measure_median(gputime::cache::cold, [&](cudaStream_t stream) { read_slice(0, stream); }) ==
        test::approx_duration{expected, 0.08 * expected});
}

TEST_CASE_METHOD(cache_fixture, "the flush also evicts persisting lines", "[measure][events]") {
  std::size_t persisting_bytes = 0;
  GPUTIME_CHECK(cudaDeviceGetLimit(&persisting_bytes, cudaLimitPersistingL2CacheSize));
  constexpr unsigned window_bytes = 1U << 20U;
  if (persisting_bytes < window_bytes) SKIP("no part of the L2 cache is set aside by default");
  const auto body = [&](cudaStream_t stream) {
    load_serially<<<1, 1, 0, stream>>>(reinterpret_cast<unsigned*>(buffer),
                                       window_bytes / sizeof(unsigned), 1024);
  };
  const gputime::duration expected = measure_median(gputime::cache::cold, body);
  CHECK(measure_median(gputime::cache::warm, body) < 0.8 * expected);

  cudaStreamAttrValue attribute{};
  attribute.accessPolicyWindow = {buffer, window_bytes, 1.0F, cudaAccessPropertyPersisting,
                                  cudaAccessPropertyStreaming};
  GPUTIME_CHECK(
      cudaStreamSetAttribute(options.stream, cudaStreamAttributeAccessPolicyWindow, &attribute));
  CHECK(measure_median(gputime::cache::cold, body) ==
        test::approx_duration{expected, 0.05 * expected});
}

}  // namespace cold_cache_test
