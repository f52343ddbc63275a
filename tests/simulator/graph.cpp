// Instantiation, update and launch of the graphs that stream capture produces.
#include <algorithm>

#include "api_call.hpp"
#include "context.hpp"
#include "scheduler.hpp"
#include "stream.hpp"

namespace sim::detail {
namespace {

/// Executes each node of `exec` as soon as its dependencies allow, and returns the graph's
/// duration.
duration execute_graph(const graph_exec_state& exec, const stream_state& stream, time_point start) {
  std::vector<time_point> end_times;
  end_times.reserve(exec.nodes.size());
  time_point last_end = start;
  for (const graph_node& node : exec.nodes) {
    time_point node_start = start;
    for (const std::size_t dependency : node.dependencies) {
      node_start = std::max(node_start, end_times[dependency] + exec.owner->get_timing().graph_gap);
    }
    end_times.push_back(node_start + node.work(stream, node_start));
    last_end = std::max(last_end, end_times.back());
  }
  return last_end - start;
}

bool has_same_topology(const std::vector<graph_node>& left, const std::vector<graph_node>& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const graph_node& left_node, const graph_node& right_node) {
                      return left_node.dependencies == right_node.dependencies;
                    });
}

CUgraphExec instantiate_graph(context_state& context, CUgraph handle) {
  require_no_fault(context);
  const graph_state& graph = get_process_state().graphs.at(handle);
  graph_exec_state& exec = get_process_state().graph_execs.add();
  exec.owner = graph.owner;
  exec.nodes = graph.nodes;
  return exec.handle;
}

void launch_graph(CUgraphExec handle, stream_state& stream) {
  const graph_exec_state& exec = get_process_state().graph_execs.at(handle);
  reject_if_stream_is_capturing(stream);
  advance_host_time(exec.owner->get_timing().launch_cost_per_node *
                    static_cast<int>(exec.nodes.size()));
  submit_work(stream, [&](const stream_state& target_stream, time_point start) {
    return execute_graph(exec, target_stream, start);
  });
}

}  // namespace

extern "C" {

CUresult cuGraphInstantiateWithFlags(CUgraphExec* result, CUgraph handle,
                                     unsigned long long /*flags*/) {
  return invoke_driver_api(
      __func__, [&] { dereference(result) = instantiate_graph(get_current_context(), handle); });
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream handle) {
  return invoke_driver_stream_api(SIM_DRIVER_CALL(cuGraphLaunch, exec, handle), handle,
                                  [&](stream_state& stream) { launch_graph(exec, stream); });
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  return invoke_driver_api(__func__, [&] { get_process_state().graph_execs.erase(handle); });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return invoke_driver_api(__func__, [&] { get_process_state().graphs.erase(handle); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* result, cudaGraph_t handle,
                                 unsigned long long /*flags*/) {
  return invoke_runtime_api(
      __func__, [&] { dereference(result) = instantiate_graph(get_runtime_context(), handle); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t handle) {
  return invoke_runtime_stream_api(__func__, SIM_DRIVER_CALL(cuGraphLaunch, exec, handle), handle,
                                   [&](stream_state& stream) { launch_graph(exec, stream); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec_handle, cudaGraph_t handle,
                                cudaGraphExecUpdateResultInfo* info) {
  return invoke_runtime_api(__func__, [&] {
    graph_exec_state& exec = get_process_state().graph_execs.at(exec_handle);
    const graph_state& graph = get_process_state().graphs.at(handle);
    const bool is_compatible = has_same_topology(exec.nodes, graph.nodes);
    dereference(info) = {
        is_compatible ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged,
        nullptr, nullptr};
    require(is_compatible, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    exec.nodes = graph.nodes;
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t handle, cudaGraphNode_t* nodes, std::size_t* count) {
  return invoke_runtime_api(__func__, [&] {
    const std::vector<graph_node>& graph_nodes = get_process_state().graphs.at(handle).nodes;
    const std::size_t capacity = nodes != nullptr ? dereference(count) : 0;
    for (std::size_t i = 0; i < capacity; ++i) {
      nodes[i] = i < graph_nodes.size() ? make_node_handle(i) : nullptr;
    }
    dereference(count) =
        nodes != nullptr ? std::min(capacity, graph_nodes.size()) : graph_nodes.size();
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t handle) {
  return invoke_runtime_api(__func__, [&] { get_process_state().graph_execs.erase(handle); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t handle) {
  return invoke_runtime_api(__func__, [&] { get_process_state().graphs.erase(handle); });
}

}  // extern "C"
}  // namespace sim::detail
