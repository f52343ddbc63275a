#include "probe.cuh"

#include <gputime/prewarm.hpp>

// Included after gputime's headers; core_loop.cu tests the opposite order.
#include <nvtx3/nvToolsExt.h>

int main() {
  nvtxRangePushA("own");
  gputime::prewarm_current_device();
  cudaStream_t blocking_stream = nullptr;
  GPUTIME_CHECK(cudaStreamCreate(&blocking_stream));
  probe_legacy(blocking_stream);
  probe_per_thread(blocking_stream);
  nvtxRangePop();
}
