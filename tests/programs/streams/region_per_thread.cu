// Built with --default-stream=per-thread.
#include "probe.cuh"

void probe_per_thread(cudaStream_t blocking_stream) {
  probe_default_stream("per-thread", blocking_stream);
}
