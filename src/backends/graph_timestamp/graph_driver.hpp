#pragma once

#include <gputime/detail/cuda/driver.hpp>

#include <cstddef>

namespace gputime::backends::graph_timestamp {

/// The driver functions that only this backend needs.
struct graph_driver_table {
  using symbol = detail::driver_symbol;

  // Declared by hand, because cuda.h names these two versions differently in CUDA 12 and 13.
  CUresult (*get_capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                               const CUgraphNode**, const CUgraphEdgeData**,
                               std::size_t*) = symbol{"cuStreamGetCaptureInfo_v3"};
  CUresult (*update_capture_dependencies)(CUstream, CUgraphNode*, const CUgraphEdgeData*,
                                          std::size_t, unsigned) = symbol{
      "cuStreamUpdateCaptureDependencies_v2"};

  decltype(&cuGraphAddKernelNode) add_kernel_node = symbol{"cuGraphAddKernelNode_v2"};
  decltype(&cuStreamBeginCapture) begin_capture = symbol{"cuStreamBeginCapture_v2"};
  decltype(&cuStreamEndCapture) end_capture = symbol{"cuStreamEndCapture"};
  decltype(&cuGraphInstantiateWithFlags) instantiate_graph = symbol{"cuGraphInstantiateWithFlags"};
  decltype(&cuGraphLaunch) launch_graph = symbol{"cuGraphLaunch"};
  decltype(&cuGraphExecDestroy) destroy_executable = symbol{"cuGraphExecDestroy"};
  decltype(&cuGraphDestroy) destroy_graph = symbol{"cuGraphDestroy"};

  decltype(&cuMemHostRegister) register_host_memory = symbol{"cuMemHostRegister_v2"};
  decltype(&cuMemHostGetDevicePointer) get_device_pointer = symbol{"cuMemHostGetDevicePointer_v2"};
};

inline const graph_driver_table& get_graph_driver() noexcept {
  static const graph_driver_table table;
  return table;
}

}  // namespace gputime::backends::graph_timestamp
