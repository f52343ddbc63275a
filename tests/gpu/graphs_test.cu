// Features that the simulator lacks: conditional nodes, child graphs and green contexts.
#include <gputime/profile.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

using namespace std::chrono_literals;
using namespace test;

// Not in an unnamed namespace, which nvcc's generated code confuses with the one in `test`.
constexpr unsigned loop_iterations = 7;

static __device__ unsigned completed_iterations = 0;

static __global__ void end_iteration(cudaGraphConditionalHandle condition) {
  cudaGraphSetConditional(condition, ++completed_iterations % loop_iterations != 0 ? 1 : 0);
}

namespace {

cudaGraph_t make_empty_graph() {
  cudaGraph_t graph = nullptr;
  GPUTIME_CHECK(cudaGraphCreate(&graph, 0));
  return graph;
}

/// Adds a conditional node to `parent` and captures `body`, which receives the condition's handle.
template <class Body>
void add_conditional_node(cudaGraph_t parent, cudaGraphConditionalNodeType type,
                          unsigned default_condition, cudaStream_t stream, Body body) {
  cudaGraphNodeParams node{};
  node.type = cudaGraphNodeTypeConditional;
  node.conditional.type = type;
  node.conditional.size = 1;
  GPUTIME_CHECK(cudaGraphConditionalHandleCreate(&node.conditional.handle, parent,
                                                 default_condition, cudaGraphCondAssignDefault));
  cudaGraphNode_t added_node = nullptr;
#if CUDART_VERSION >= 13000
  GPUTIME_CHECK(cudaGraphAddNode(&added_node, parent, nullptr, nullptr, 0, &node));
#else
  GPUTIME_CHECK(cudaGraphAddNode(&added_node, parent, nullptr, 0, &node));
#endif
  cudaGraph_t body_graph = node.conditional.phGraph_out[0];
  GPUTIME_CHECK(cudaStreamBeginCaptureToGraph(stream, body_graph, nullptr, nullptr, 0,
                                              cudaStreamCaptureModeGlobal));
  body(node.conditional.handle);
  GPUTIME_CHECK(cudaStreamEndCapture(stream, &body_graph));
}

void replay_and_destroy(cudaGraph_t source, cudaStream_t stream, int replay_count) {
  cudaGraphExec_t executable = nullptr;
  GPUTIME_CHECK(cudaGraphInstantiate(&executable, source));
  for (int i = 0; i < replay_count; ++i) GPUTIME_CHECK(cudaGraphLaunch(executable, stream));
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  GPUTIME_CHECK(cudaGraphExecDestroy(executable));
  GPUTIME_CHECK(cudaGraphDestroy(source));
}

}  // namespace

TEST_CASE("a region around a graph launch covers every loop iteration, or is reported as untimed") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  cudaGraph_t parent = make_empty_graph();
  add_conditional_node(parent, cudaGraphCondTypeWhile, 1, stream, [&](auto condition) {
    launch_spin(20ms, stream);  // So that the loop outlasts several of CUPTI's flushes.
    end_iteration<<<1, 1, 0, stream>>>(condition);
  });
  cudaGraphExec_t executable = nullptr;
  GPUTIME_CHECK(cudaGraphInstantiate(&executable, parent));
  for (int i = 0; i < 3; ++i) {
    GPUTIME_REGION("loop", stream);
    GPUTIME_CHECK(cudaGraphLaunch(executable, stream));
  }
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  GPUTIME_CHECK(cudaGraphExecDestroy(executable));
  GPUTIME_CHECK(cudaGraphDestroy(parent));
  {
    GPUTIME_REGION("ordinary", stream);  // This graph may reuse the destroyed graph's handles.
    cudaGraph_t ordinary_graph = nullptr;
    GPUTIME_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_spin(20ms, stream);
    GPUTIME_CHECK(cudaStreamEndCapture(stream, &ordinary_graph));
    replay_and_destroy(ordinary_graph, stream, 1);
  }

  const gputime::profile profile = gputime::snapshot();
  CAPTURE(profile);
  CHECK(count_timed_calls(get_region(profile, "ordinary")) == 1);
  if (is_cupti_selected()) {
    check_untimed(get_region(profile, "loop"), 3, gputime::untimed_cause::conditional);
    CHECK(count_operations(get_region(profile, outside_regions_name)) ==
          std::uint64_t{loop_iterations} * 2 * 3);
  } else {
    check_timed(get_region(profile, "loop"), 3, loop_iterations * 20ms);
  }
}

TEST_CASE("a region in a conditional body is a call each time that the body runs") {
  skip_without_gpu();
  cudaStream_t stream = make_graph_timing_stream();
  cudaGraph_t parent = make_empty_graph();
  add_conditional_node(parent, cudaGraphCondTypeWhile, 1, stream, [&](auto condition) {
    launch_in_region("loop", 100us, stream);
    end_iteration<<<1, 1, 0, stream>>>(condition);
  });
  add_conditional_node(parent, cudaGraphCondTypeIf, 0, stream,
                       [&](auto) { launch_in_region("not taken", 100us, stream); });
  replay_and_destroy(parent, stream, 10);

  const gputime::profile profile = gputime::snapshot();
  check_timed(get_region(profile, "loop"), 10 * std::uint64_t{loop_iterations}, 100us,
              launch_latency_tolerance);
  for (const gputime::region& region : profile.regions) {
    if (region.path.back() == "not taken") CHECK(region.calls == 0);
  }
}

TEST_CASE("a captured region is timed in a clone and a child graph after the source is destroyed") {
  skip_without_gpu();
  cudaStream_t stream = make_graph_timing_stream();
  cudaGraph_t clone = nullptr;
  cudaGraph_t parent = make_empty_graph();
  {
    captured_graph captured{stream};
    launch_in_region("step", 100us, stream);
    captured.end_capture();
    cudaGraphNode_t child = nullptr;
    GPUTIME_CHECK(cudaGraphClone(&clone, captured.get_handle()));
    GPUTIME_CHECK(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, captured.get_handle()));
  }
  replay_and_destroy(clone, stream, 10);
  replay_and_destroy(parent, stream, 5);
  check_timed(get_region(gputime::snapshot(), "step"), 15, 100us);
}

#if CUDA_VERSION >= 12050
TEST_CASE("regions are timed on a green context's stream, and outlive the context") {
  skip_without_gpu();
  cudaStream_t ordinary_stream = make_prewarmed_stream();
  CUcontext primary_context = get_current_context();
  CUdevResource device_resource{};
  CUdevResource partition{};
  unsigned partition_count = 1;
  CUdevResourceDesc descriptor = nullptr;
  CUgreenCtx green_context = nullptr;
  CUstream stream = nullptr;
  GPUTIME_CHECK(TEST_DRIVER(cuDeviceGetDevResource)(0, &device_resource, CU_DEV_RESOURCE_TYPE_SM));
  GPUTIME_CHECK(TEST_DRIVER(cuDevSmResourceSplitByCount)(&partition, &partition_count,
                                                         &device_resource, nullptr, 0, 8));
  GPUTIME_CHECK(TEST_DRIVER(cuDevResourceGenerateDesc)(&descriptor, &partition, 1));
  GPUTIME_CHECK(
      TEST_DRIVER(cuGreenCtxCreate)(&green_context, descriptor, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  GPUTIME_CHECK(
      TEST_DRIVER(cuGreenCtxStreamCreate)(&stream, green_context, CU_STREAM_NON_BLOCKING, 0));

  run_steps("green", stream);
  check_steps(gputime::snapshot(), "green");
  CHECK(get_current_context() == primary_context);

  run_steps("unread", stream);
  GPUTIME_CHECK(cudaStreamDestroy(stream));
  GPUTIME_CHECK(TEST_DRIVER(cuGreenCtxDestroy)(green_context));
  run_steps("ordinary", ordinary_stream);
  const gputime::profile profile = gputime::snapshot();
  CHECK(get_region(profile, "unread").calls == 3);
  check_steps(profile, "ordinary");
}
#endif
