// Separate from kernels.cu, because Thrust is slow to compile.
#include <support/kernels.hpp>

#include <thrust/system/cuda/execution_policy.h>
#include <thrust/transform.h>

namespace bench {
namespace {

struct square {
  __host__ __device__ float operator()(float x) const { return x * x; }
};

}  // namespace

void launch_thrust_transform(const float* x, float* y, unsigned count) {
  thrust::transform(thrust::cuda::par_nosync.on(get_main_stream()), x, x + count, y, square{});
}

}  // namespace bench
