#include <harness/gpu.hpp>
#include <harness/suite.hpp>

#include <gputime/check.hpp>
#include <gputime/prewarm.hpp>

namespace bench {

void prewarm_device() { require(gputime::prewarm_current_device().ok(), "prewarming failed"); }

cudaStream_t create_stream() {
  cudaStream_t stream = nullptr;
  GPUTIME_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

cudaStream_t get_main_stream() {
  static auto* const stream = [] {
    prewarm_device();
    return create_stream();
  }();
  return stream;
}

void synchronize(cudaStream_t stream) { GPUTIME_CHECK(cudaStreamSynchronize(stream)); }

}  // namespace bench
