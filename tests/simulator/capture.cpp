#include "capture.hpp"

#include <algorithm>
#include <utility>

#include "api_call.hpp"
#include "stream.hpp"

namespace sim::detail {
namespace {

template <class Predicate>
void invalidate_captures_if(Predicate conflicts, CUresult status) {
  bool has_conflict = false;
  for (const auto& capture : get_process_state().captures) {
    if (!conflicts(*capture)) continue;
    capture->status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    has_conflict = true;
  }
  require(!has_conflict, status);
}

template <class Predicate>
void close_captures_if(Predicate should_close) {
  auto& captures = get_process_state().captures;
  const auto first_closed =
      std::partition(captures.begin(), captures.end(),
                     [&](const auto& capture) { return !should_close(*capture); });
  std::for_each(first_closed, captures.end(), [](const auto& capture) {
    capture->status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (graph_state* unused_graph = std::exchange(capture->graph, nullptr)) {
      get_process_state().graphs.erase(unused_graph->handle);
    }
  });
  captures.erase(first_closed, captures.end());
}

/// Returns whether using `stream` would synchronize implicitly with `capture`.
bool synchronizes_implicitly(const stream_state& stream, const capture_state& capture) {
  return stream.is_legacy() && capture.owner == stream.owner && capture.has_blocking_stream;
}

CUstreamCaptureStatus get_capture_status(const stream_state& stream) {
  advance_host_time(stream.owner->get_timing().capture_query_cost);
  for (const auto& capture : get_process_state().captures) {
    require(!synchronizes_implicitly(stream, *capture), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  }
  return stream.captured_at.capture ? stream.captured_at.capture->status
                                    : CU_STREAM_CAPTURE_STATUS_NONE;
}

void begin_capture(stream_state& stream, CUstreamCaptureMode mode) {
  require(!stream.is_legacy(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  require(!is_in_open_capture(stream.captured_at), CUDA_ERROR_ILLEGAL_STATE);
  auto capture = std::make_shared<capture_state>();
  capture->owner = stream.owner;
  capture->origin = stream.handle;
  capture->thread = &get_thread_state();
  capture->mode = mode;
  capture->has_blocking_stream = stream.is_blocking;
  capture->graph = &get_process_state().graphs.add();
  capture->graph->owner = stream.owner;
  stream.captured_at = {capture, {}};
  get_process_state().captures.push_back(std::move(capture));
}

/// Returns whether every captured node is one of `final_nodes` or an ancestor of one. `nodes` is in
/// topological order.
bool are_all_nodes_joined(const std::vector<graph_node>& nodes, const node_indices& final_nodes) {
  std::vector<bool> is_joined(nodes.size());
  for (const std::size_t index : final_nodes) is_joined[index] = true;
  for (std::size_t index = nodes.size(); index-- > 0;) {
    if (!is_joined[index] && nodes[index].is_captured) return false;
    if (!is_joined[index]) continue;
    for (const std::size_t dependency : nodes[index].dependencies) is_joined[dependency] = true;
  }
  return true;
}

CUgraph end_capture(stream_state& stream) {
  require(is_in_open_capture(stream.captured_at), CUDA_ERROR_ILLEGAL_STATE);
  capture_state& capture = *stream.captured_at.capture;
  if (capture.origin != stream.handle) {
    invalidate_capture(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  }
  require(capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture.thread == &get_thread_state(),
          CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  const bool is_valid = capture.status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
  const bool is_joined =
      are_all_nodes_joined(capture.graph->nodes, stream.captured_at.dependencies);
  const graph_state* result =
      is_valid && is_joined ? std::exchange(capture.graph, nullptr) : nullptr;
  discard_stream_capture(stream);
  require(is_valid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  require(is_joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  return result->handle;
}

template <class T, class Value>
void set_optional_output(T* result, Value value) {
  if (result != nullptr) *result = value;
}

template <class Mode>
void exchange_capture_mode(Mode& mode) {
  mode = static_cast<Mode>(
      std::exchange(get_thread_state().capture_mode, static_cast<CUstreamCaptureMode>(mode)));
}

}  // namespace

bool is_in_open_capture(const capture_position& position) {
  return position.capture && position.capture->status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool should_capture(stream_state& stream) {
  invalidate_captures_if(
      [&](const capture_state& capture) { return synchronizes_implicitly(stream, capture); },
      CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!is_in_open_capture(stream.captured_at)) return false;
  require(stream.captured_at.capture->status == CU_STREAM_CAPTURE_STATUS_ACTIVE,
          CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  return true;
}

void add_captured_node(stream_state& stream, node_work work) {
  advance_host_time(stream.owner->get_timing().launch_cost);
  std::vector<graph_node>& nodes = stream.captured_at.capture->graph->nodes;
  nodes.push_back({std::move(work), stream.captured_at.dependencies});
  stream.captured_at.dependencies = {nodes.size() - 1};
}

node_indices get_node_indices(const graph_state& graph, const CUgraphNode* handles,
                              std::size_t count) {
  node_indices indices;
  for (std::size_t i = 0; i < count; ++i) {
    indices.push_back(reinterpret_cast<std::size_t>((&dereference(handles))[i]) - 1);
    require(indices.back() < graph.nodes.size(), CUDA_ERROR_INVALID_VALUE);
  }
  return indices;
}

void add_capture_dependency(stream_state& stream, const capture_position& position) {
  if (stream.is_legacy()) invalidate_capture(*position.capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!should_capture(stream)) stream.captured_at = {position.capture, {}};
  if (stream.captured_at.capture != position.capture) {
    invalidate_capture(*stream.captured_at.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  if (stream.is_blocking) position.capture->has_blocking_stream = true;
  node_indices& dependencies = stream.captured_at.dependencies;
  dependencies.insert(dependencies.end(), position.dependencies.begin(),
                      position.dependencies.end());
  std::sort(dependencies.begin(), dependencies.end());
  dependencies.erase(std::unique(dependencies.begin(), dependencies.end()), dependencies.end());
}

void invalidate_capture(capture_state& capture, CUresult status) {
  capture.status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
  throw api_error{status};
}

void reject_unsafe_call_during_capture() {
  const thread_state& thread = get_thread_state();
  if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  invalidate_captures_if(
      [&](const capture_state& capture) {
        if (capture.thread == &thread) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
        return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
               thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
      },
      CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void reject_if_stream_is_capturing(stream_state& stream) {
  if (should_capture(stream)) {
    invalidate_capture(*stream.captured_at.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
}

void reject_if_context_is_capturing(const context_state& context) {
  invalidate_captures_if([&](const capture_state& capture) { return capture.owner == &context; },
                         CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void discard_stream_capture(const stream_state& stream) {
  close_captures_if([&](const capture_state& capture) { return capture.origin == stream.handle; });
}

void discard_context_captures(const context_state& context) {
  close_captures_if([&](const capture_state& capture) { return capture.owner == &context; });
}

extern "C" {

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return invoke_driver_api(
      __func__, [&] { dereference(status) = get_capture_status(get_driver_stream(handle)); });
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** nodes,
                                   const CUgraphEdgeData** edges, std::size_t* node_count) {
  return invoke_driver_api(__func__, [&] {
    stream_state& stream = get_driver_stream(handle);
    dereference(status) = get_capture_status(stream);
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
    stream.reported_dependencies.clear();
    for (const std::size_t index : stream.captured_at.dependencies) {
      stream.reported_dependencies.push_back(make_node_handle(index));
    }
    set_optional_output(id,
                        reinterpret_cast<cuuint64_t>(stream.captured_at.capture->graph->handle));
    set_optional_output(graph, stream.captured_at.capture->graph->handle);
    set_optional_output(nodes, stream.reported_dependencies.data());
    set_optional_output(edges, nullptr);
    set_optional_output(node_count, stream.reported_dependencies.size());
  });
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode* nodes,
                                              const CUgraphEdgeData* /*edges*/, std::size_t count,
                                              unsigned flags) {
  return invoke_driver_api(__func__, [&] {
    stream_state& stream = get_driver_stream(handle);
    require(should_capture(stream), CUDA_ERROR_ILLEGAL_STATE);
    const capture_position requested_position{
        stream.captured_at.capture,
        get_node_indices(*stream.captured_at.capture->graph, nodes, count)};
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) stream.captured_at.dependencies.clear();
    add_capture_dependency(stream, requested_position);
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return invoke_driver_stream_api(SIM_DRIVER_CALL(cuStreamBeginCapture_v2, handle, mode), handle,
                                  [&](stream_state& stream) { begin_capture(stream, mode); });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* result) {
  return invoke_driver_api(__func__, [&] {
    dereference(result) = nullptr;
    *result = end_capture(get_driver_stream(handle));
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return invoke_driver_api(__func__, [&] { exchange_capture_mode(dereference(mode)); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return invoke_runtime_api(__func__, [&] {
    dereference(status) =
        static_cast<cudaStreamCaptureStatus>(get_capture_status(get_runtime_stream(handle)));
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return invoke_runtime_api(__func__, [&] { exchange_capture_mode(dereference(mode)); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode runtime_mode) {
  const auto mode = static_cast<CUstreamCaptureMode>(runtime_mode);
  return invoke_runtime_stream_api(__func__, SIM_DRIVER_CALL(cuStreamBeginCapture_v2, handle, mode),
                                   handle,
                                   [&](stream_state& stream) { begin_capture(stream, mode); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* result) {
  return invoke_runtime_api(__func__, [&] {
    dereference(result) = nullptr;
    *result = end_capture(get_runtime_stream(handle));
  });
}

}  // extern "C"
}  // namespace sim::detail
