#include <support/kernels.hpp>
#include <support/workload_spec.hpp>

#include <gputime/check.hpp>

namespace bench {
namespace {

void enqueue_batch(const workload_spec& workload, call_timer& timer) {
  for (int i = 0; i < workload.pattern.calls_per_batch; ++i) timer.time_call(workload.call);
}

/// One event pair encloses all the calls, so its bias per call is negligible.
metric_map run_and_measure_period(const queue_pattern& pattern, call_timer& timer, int repeat_count,
                                  const work_function& launch_batch) {
  const timer_ptr outer_timer = make_event_pair_timer();
  block_stream(pattern.blocking_duration);
  outer_timer->time_call([&] {
    for (int i = 0; i < repeat_count; ++i) launch_batch();
  });
  synchronize();
  outer_timer->collect();
  timer.collect();
  metric_map result = timer.finish(static_cast<std::uint64_t>(repeat_count));
  result["period"] = outer_timer->finish(1).at("mean") / (pattern.calls_per_batch * repeat_count);
  return result;
}

}  // namespace

void warm_up_regions(const std::function<void()>& run_regions) {
  constexpr double duration_ns = 150e6;
  run_regions();  // The first calls may include attaching the callbacks.
  for (const double end = read_wall_clock() + duration_ns; read_wall_clock() < end;) run_regions();
}

std::shared_ptr<CUgraphExec_st> capture_graph(cudaStream_t stream, const work_function& enqueue) {
  cudaGraph_t graph = nullptr;
  GPUTIME_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  try {
    enqueue();
  } catch (...) {
    cudaStreamEndCapture(stream, &graph);  // Later benchmarks need the stream.
    throw;
  }
  GPUTIME_CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  GPUTIME_CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  GPUTIME_CHECK(cudaGraphUpload(executable, stream));
  return {executable, [graph](cudaGraphExec_t handle) {
            cudaGraphExecDestroy(handle);
            cudaGraphDestroy(graph);
          }};
}

double enqueue_calls(const workload_spec& workload, call_timer& timer, cudaStream_t stream,
                     double (*read_clock)()) {
  double host_time = 0;
  for (int batch = 0; batch < workload.pattern.batch_count; ++batch) {
    block_stream(workload.pattern.blocking_duration);
    const double start = read_clock();
    enqueue_batch(workload, timer);
    const double enqueue_end = read_clock();
    synchronize(stream);
    const double collect_start = read_clock();
    timer.collect();
    host_time += (enqueue_end - start) + (read_clock() - collect_start);
  }
  return host_time / workload.pattern.get_call_count();
}

metric_map run_workload(const workload_spec& workload, call_timer& timer) {
  const double host_time = enqueue_calls(workload, timer);
  const double start = read_wall_clock();
  metric_map result = timer.finish(1);
  result["host"] = host_time + ((read_wall_clock() - start) / workload.pattern.get_call_count());
  return result;
}

metric_map measure_period(const workload_spec& workload, call_timer& timer) {
  return run_and_measure_period(workload.pattern, timer, 1,
                                [&] { enqueue_batch(workload, timer); });
}

metric_map measure_graph_period(const workload_spec& workload, call_timer& timer) {
  const auto graph = capture_graph(get_main_stream(), [&] { enqueue_batch(workload, timer); });
  return run_and_measure_period(workload.pattern, timer, workload.pattern.batch_count, [&] {
    GPUTIME_CHECK(cudaGraphLaunch(graph.get(), get_main_stream()));
  });
}

}  // namespace bench
