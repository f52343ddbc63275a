// Lets a kernel record the interval in which it ran, as measured by the GPU's %globaltimer.
#pragma once

namespace real_programs {

/// Zero-initialized. The start is stored inverted, so that both members are updated by a maximum.
struct probe_interval {
  unsigned long long inverted_start;
  unsigned long long end;
};

/// The kernel argument that selects the interval to update.
struct probe {
  probe_interval* intervals;
  /// Null in a direct launch. In a graph it counts the node's finished blocks, from which the
  /// kernel derives the replay's index into `intervals`.
  unsigned long long* finished_block_count;
};

/// The namespace of every kernel that has a probe, by which it is recognized in a trace.
inline constexpr const char* probed_namespace = "probed_kernels";

#ifdef __CUDACC__
/// Extends the probe's interval to this object's lifetime. It must be the first local variable of
/// a kernel with a one-dimensional grid and no early return.
class probe_scope {
 public:
  __device__ explicit probe_scope(probe target) : target_{target}, start_{read_timer()} {}

  __device__ ~probe_scope() {
    __syncthreads();
    if (threadIdx.x != 0) return;
    const unsigned long long end = read_timer();
    probe_interval* interval = target_.intervals;
    if (target_.finished_block_count != nullptr)
      interval += atomicAdd(target_.finished_block_count, 1ULL) / gridDim.x;
    atomicMax(&interval->inverted_start, ~start_);
    atomicMax(&interval->end, end);
  }

 private:
  __device__ static unsigned long long read_timer() {
    unsigned long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
    return now;
  }

  probe target_;
  unsigned long long start_;
};
#endif

}  // namespace real_programs
