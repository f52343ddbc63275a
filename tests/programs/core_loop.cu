// A small solver with its own NVTX range. With the argument `bad-launch` or `fault`, it ends with
// an invalid launch or a kernel fault.
#include <nvtx3/nvToolsExt.h>

#include <gputime/gputime.hpp>
#include <support/kernels.cuh>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  const std::string failure_mode = argc > 1 ? argv[1] : "";
  gputime::on_error(gputime::exit_on_error);
  gputime::prewarm_current_device();

  nvtxRangePushA("own");
  {
    GPUTIME_HOST_REGION("solve");
    for (int i = 7; i < 9; ++i) {
      gputime::scoped_timer step{"step"};
      step.tag(i);
      GPUTIME_LAUNCH(test::spin_kernel<<<1, 1>>>(100'000));
    }
  }
  nvtxRangePop();

  if (failure_mode == "bad-launch") GPUTIME_LAUNCH(test::spin_kernel<<<1, 4096>>>(0));
  if (failure_mode == "fault") GPUTIME_LAUNCH(test::fault_kernel<<<1, 1>>>(nullptr));
  GPUTIME_CHECK(cudaDeviceSynchronize());
  std::puts("finished");
}
