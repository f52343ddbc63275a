// Programs that do not link gputime, for the script `run` in this directory. The argument selects
// one: cublas, thrust or graph.
#include <cublas_v2.h>
#include <nvtx3/nvToolsExt.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

#include <cstdlib>
#include <map>
#include <string>

namespace {

constexpr int repeat_count = 10;

void abort_unless(bool condition) {
  if (!condition) std::abort();
}

void multiply_matrices() {
  constexpr int n = 1024;
  const thrust::device_vector<float> ones(std::size_t{n} * n, 1);
  thrust::device_vector<float> product(ones.size());
  const float one = 1;
  const float zero = 0;
  cublasHandle_t handle = nullptr;
  abort_unless(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
  for (int i = 0; i < repeat_count; ++i) {
    nvtxRangePushA("multiply");
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, ones.data().get(), n,
                ones.data().get(), n, &zero, product.data().get(), n);
    nvtxRangePop();
  }
  abort_unless(product[0] == n);
  cublasDestroy(handle);
}

/// Has no NVTX ranges except those that Thrust may emit itself.
void reduce_with_thrust() {
  thrust::device_vector<float> values(1'000);
  thrust::sequence(values.begin(), values.end());
  for (int i = 0; i < repeat_count; ++i) {
    abort_unless(thrust::reduce(values.begin(), values.end()) == 499'500);
  }
}

__global__ void increment(int* count) { ++*count; }

void replay_graph() {
  int* count = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaMalloc(&count, sizeof *count);
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  nvtxRangePushA("capture");
  cudaMemsetAsync(count, 0, sizeof *count, stream);
  for (int i = 0; i < 3; ++i) increment<<<1, 1, 0, stream>>>(count);
  nvtxRangePop();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < repeat_count; ++i) {
    nvtxRangePushA("replay");
    cudaGraphLaunch(executable, stream);
    nvtxRangePop();
  }
  int result = 0;
  cudaMemcpy(&result, count, sizeof result, cudaMemcpyDeviceToHost);
  abort_unless(cudaGetLastError() == cudaSuccess && result == 3);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> programs{
      {"cublas", multiply_matrices}, {"thrust", reduce_with_thrust}, {"graph", replay_graph}};
  abort_unless(argc == 2);
  programs.at(argv[1])();
}
