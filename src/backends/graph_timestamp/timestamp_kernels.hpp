#pragma once

#include <gputime/duration.hpp>

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/graph_timestamp/replay_ring.hpp"

namespace gputime::backends::graph_timestamp {

/// The last end kernel that a thread added to a capture.
struct last_end_node {
  std::uint64_t capture_id = 0;
  CUgraphNode node = nullptr;
  std::size_t site_index = 0;
  std::vector<CUgraphNode> dependencies;
};

enum class node_placement : std::uint8_t {
  failed,
  sequential,  ///< After the capture's last nodes.
  concurrent,  ///< Beside the previous region's end kernel.
};

/// The two kernels that time a region inside a graph, and their memory, in one context. A *site* is
/// the memory of one captured region: a slot on the device, where the begin kernel stores the time,
/// and a `replay_ring`. There are `core::max_graph_sites` of them.
class timestamp_kernels {
 public:
  /// Loads a module, so it waits for running kernels. The context must be current.
  /// @throws gputime::error If a driver call or an allocation fails.
  explicit timestamp_kernels(CUstream idle_stream);
  ~timestamp_kernels();
  timestamp_kernels(const timestamp_kernels&) = delete;
  timestamp_kernels& operator=(const timestamp_kernels&) = delete;

  /// Adds the begin kernel to the capture of `stream`. Where it would directly follow `last_end`,
  /// it goes beside that instead, which saves the graph one kernel's latency. It never goes beside
  /// the program's own kernels, since one that fills the GPU could delay it.
  [[nodiscard]] node_placement capture_begin_kernel(CUstream stream, std::size_t site_index,
                                                    const last_end_node& last_end) const;

  /// Adds the end kernel, which subtracts `correction` from the duration. Returns whether it could.
  [[nodiscard]] bool capture_end_kernel(CUstream stream, std::size_t site_index,
                                        duration correction, bool is_upper_bound,
                                        last_end_node& last_end) const;

  [[nodiscard]] replay_ring get_ring(std::size_t site_index) const noexcept {
    return replay_ring{rings_ + site_index * ring_capacity, ring_capacity};
  }

 private:
  CUfunction begin_kernel_ = nullptr;
  CUfunction end_kernel_ = nullptr;
  CUdeviceptr slots_ = 0;
  CUdeviceptr mapped_rings_ = 0;
  ring_entry* rings_ = nullptr;  // Not allocated by the driver, so it outlives a device reset.
};

}  // namespace gputime::backends::graph_timestamp
