// Regions with different timing characteristics, for tests/gpu/compare. The region that the
// argument names does 10% more work.
#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/region.hpp>

#include <cmath>
#include <string>
#include <vector>

namespace {

constexpr int block_size = 256;

__global__ void iterate_kernel(float* values, int iteration_count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = values[i];
  for (int iteration = 0; iteration < iteration_count; ++iteration) x = fmaf(x, 0.999F, 0.5F);
  values[i] = x;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string slowed_region = argc > 1 ? argv[1] : "";
  const auto scale_work = [&](const char* region, int base_amount) {
    return region == slowed_region ? base_amount / 10 * 11 : base_amount;
  };
  gputime::prewarm_all_devices();

  constexpr int sweep_blocks = 100'000;
  constexpr std::size_t bytes = std::size_t{2} * sweep_blocks * block_size * sizeof(float);
  constexpr std::size_t copy_bytes = 1'000'000;
  cudaStream_t stream = nullptr;
  float* values = nullptr;
  void* pinned_memory = nullptr;
  std::vector<float> pageable_memory(1'024);
  {
    GPUTIME_HOST_REGION("allocate");
    GPUTIME_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    GPUTIME_CHECK(cudaMalloc(&values, bytes));
    GPUTIME_CHECK(cudaMallocHost(&pinned_memory, copy_bytes));
  }
  {
    GPUTIME_REGION("clear", stream);
    GPUTIME_CHECK(cudaMemsetAsync(values, 0, bytes, stream));
  }
  const auto launch = [&](int block_count, int iteration_count) {
    GPUTIME_LAUNCH(iterate_kernel<<<static_cast<unsigned>(block_count), block_size, 0, stream>>>(
        values, iteration_count));
  };

  GPUTIME_REGION("solve", stream);
  for (int step = 0; step < 100; ++step) {
    GPUTIME_REGION("step", stream);
    gputime::scoped_timer phase{"compute", stream};
    launch(1'024, scale_work("compute", 20'000));
    phase.next("sweep");
    launch(scale_work("sweep", sweep_blocks), 1);
    phase.next("short");
    launch(1, scale_work("short", 10'000));
    phase.next("tiny");
    launch(1, 1);
    phase.next("bimodal");
    launch(1, step % 2 == 0 ? 2'000 : 20'000);
    phase.next("upload");
    GPUTIME_CHECK(
        cudaMemcpyAsync(values, pinned_memory, copy_bytes, cudaMemcpyHostToDevice, stream));
    phase.next("synchronized");
    launch(1, scale_work("synchronized", 150'000));
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
    phase.next("launch-bound");
    for (int i = 0; i < 8; ++i) launch(1, 1);
    phase.next("download");
    GPUTIME_CHECK(cudaMemcpyAsync(pageable_memory.data(), values,
                                  pageable_memory.size() * sizeof(float), cudaMemcpyDeviceToHost,
                                  stream));
    phase.stop();

    GPUTIME_HOST_REGION("host work");
    for (float& value : pageable_memory) value = std::sin(value);
  }
}
