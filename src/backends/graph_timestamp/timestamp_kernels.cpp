#include "backends/graph_timestamp/timestamp_kernels.hpp"

#include <sys/mman.h>

#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "backends/graph_timestamp/graph_driver.hpp"
#include "core/internal_activity_scope.hpp"
#include "core/limits.hpp"

namespace gputime::backends::graph_timestamp {
namespace {

// A slot is {u64 start time, u32 begin count, u32 end count}.
constexpr std::size_t slot_bytes = 16;
constexpr std::size_t ring_bytes = ring_capacity * sizeof(ring_entry);
constexpr std::size_t total_ring_bytes = core::max_graph_sites * ring_bytes;

// Every instruction and load lengthens each replay, so all validation is left to the host.
constexpr const char* timestamp_ptx = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry gputime_timestamp_begin(.param .u64 slot_address) {
  .reg .u64 slot, now;
  ld.param.u64 slot, [slot_address];
  red.global.add.u32 [slot + 8], 1;
  mov.u64 now, %globaltimer;
  st.global.u64 [slot], now;
  ret;
}

.visible .entry gputime_timestamp_end(.param .u64 slot_address, .param .u64 ring_address,
                                      .param .u64 offset_ns) {
  .reg .b64 slot, ring, offset, now, start, counters, elapsed, entry_address;
  .reg .b32 begin_count, end_count;
  ld.param.u64 slot, [slot_address];
  ld.param.u64 ring, [ring_address];
  ld.param.u64 offset, [offset_ns];
  mov.u64 now, %globaltimer;
  ld.global.v2.u64 {start, counters}, [slot];
  mov.b64 {begin_count, end_count}, counters;
  and.b32 end_count, end_count, 2047;
  mad.wide.u32 entry_address, end_count, 16, ring;
  sub.s64 elapsed, now, start;
  add.s64 elapsed, elapsed, offset;
  st.global.v2.u64 [entry_address], {elapsed, counters};
  red.global.add.u32 [slot + 12], 1;
  ret;
})";

struct capture_info {
  std::uint64_t id = 0;
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> dependencies;  ///< Of the stream's next node.
};

/// Empty unless `stream` is in an active capture.
std::optional<capture_info> get_capture_info(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  capture_info capture;
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  std::size_t node_count = 0;
  if (get_graph_driver().get_capture_info(stream, &status, &capture.id, &capture.graph, &nodes,
                                          &edges, &node_count) != CUDA_SUCCESS ||
      status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    return std::nullopt;
  }
  capture.dependencies.assign(nodes, nodes + node_count);
  return capture;
}

/// The stream's next node then depends on the new one, and on `sibling`. Returns null on failure.
///
/// A launch would do, except on a forked stream that has already been joined, where the capture
/// would end with "unjoined work". That check does not apply to a node that is added explicitly.
CUgraphNode append_kernel_node(CUstream stream, const capture_info& capture, CUfunction kernel,
                               void** arguments, CUgraphNode sibling = nullptr) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  parameters.func = kernel;
  parameters.gridDimX = parameters.gridDimY = parameters.gridDimZ = 1;
  parameters.blockDimX = parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.kernelParams = arguments;
  const graph_driver_table& driver = get_graph_driver();
  std::array<CUgraphNode, 2> leaves{nullptr, sibling};
  const bool is_added =
      driver.add_kernel_node(leaves.data(), capture.graph, capture.dependencies.data(),
                             capture.dependencies.size(), &parameters) == CUDA_SUCCESS &&
      driver.update_capture_dependencies(stream, leaves.data(), nullptr, sibling != nullptr ? 2 : 1,
                                         CU_STREAM_SET_CAPTURE_DEPENDENCIES) == CUDA_SUCCESS;
  return is_added ? leaves.front() : nullptr;
}

}  // namespace

timestamp_kernels::timestamp_kernels(CUstream idle_stream) {
  using detail::require_success;
  const detail::driver_table& driver = detail::get_driver();
  CUmodule module = nullptr;
  require_success(driver.load_module(&module, timestamp_ptx));
  require_success(driver.get_module_function(&begin_kernel_, module, "gputime_timestamp_begin"));
  require_success(driver.get_module_function(&end_kernel_, module, "gputime_timestamp_end"));
  require_success(driver.allocate_memory(&slots_, core::max_graph_sites * slot_bytes));
  const core::internal_activity_scope internal_activity;
  require_success(driver.memset_async(slots_, 0, core::max_graph_sites * slot_bytes, idle_stream));
  require_success(driver.synchronize_stream(idle_stream));

  void* const memory =
      mmap(nullptr, total_ring_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw error{"there is no host memory for the timestamp ring buffers"};
  const CUresult status = get_graph_driver().register_host_memory(memory, total_ring_bytes,
                                                                  CU_MEMHOSTREGISTER_DEVICEMAP);
  if (status != CUDA_SUCCESS) munmap(memory, total_ring_bytes);
  require_success(status);
  require_success(get_graph_driver().get_device_pointer(&mapped_rings_, memory, 0));
  rings_ = static_cast<ring_entry*>(memory);
}

timestamp_kernels::~timestamp_kernels() { munmap(rings_, total_ring_bytes); }

node_placement timestamp_kernels::capture_begin_kernel(CUstream stream, std::size_t site_index,
                                                       const last_end_node& last_end) const {
  auto capture = get_capture_info(stream);
  if (!capture) return node_placement::failed;
  const bool is_adjacent = capture->id == last_end.capture_id &&
                           capture->dependencies == std::vector{last_end.node} &&
                           site_index != last_end.site_index;
  if (is_adjacent) capture->dependencies = last_end.dependencies;
  CUdeviceptr slot = slots_ + site_index * slot_bytes;
  std::array<void*, 1> arguments{&slot};
  if (append_kernel_node(stream, *capture, begin_kernel_, arguments.data(),
                         is_adjacent ? last_end.node : nullptr) == nullptr) {
    return node_placement::failed;
  }
  return is_adjacent ? node_placement::concurrent : node_placement::sequential;
}

bool timestamp_kernels::capture_end_kernel(CUstream stream, std::size_t site_index,
                                           duration correction, bool is_upper_bound,
                                           last_end_node& last_end) const {
  auto capture = get_capture_info(stream);
  if (!capture) return false;
  CUdeviceptr slot = slots_ + site_index * slot_bytes;
  CUdeviceptr ring = mapped_rings_ + site_index * ring_bytes;
  std::int64_t offset_ns = (is_upper_bound ? upper_bound_duration_offset : exact_duration_offset) -
                           std::llround(correction.count());
  std::array<void*, 3> arguments{&slot, &ring, &offset_ns};
  CUgraphNode node = append_kernel_node(stream, *capture, end_kernel_, arguments.data());
  last_end = {capture->id, node, site_index, std::move(capture->dependencies)};
  return node != nullptr;
}

}  // namespace gputime::backends::graph_timestamp
