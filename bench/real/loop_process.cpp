#include <harness/child_job.hpp>
#include <harness/cupti_loader.hpp>
#include <harness/process.hpp>
#include <real/loop_process.hpp>
#include <support/kernels.hpp>
#include <support/nsight.hpp>
#include <support/workload_spec.hpp>

#include <gputime/settings.hpp>
#include <gputime/with/cublas.hpp>

#include <cupti_callbacks.h>

#include <sstream>

namespace bench {
namespace {

constexpr int rounds_per_loop = 11;

struct loop_timers {
  timer_ptr outer = make_null_timer();
  timer_ptr nested = make_null_timer();
};

struct loop_spec {
  cudaStream_t stream;
  int iterations_per_round;  ///< Enough for about 10 ms.
  std::function<void(call_timer& nested_timer)> region_body;
  work_function after_region = [] {};
};

/// The handle and the memory live until the process exits.
work_function make_axpy_call(cudaStream_t stream) {
  constexpr int count = 1'024;
  cublasHandle_t handle = nullptr;
  GPUTIME_CHECK(cublasCreate(&handle));
  GPUTIME_CHECK(cublasSetStream(handle, stream));
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, sizeof(float) * 2 * count));
  GPUTIME_CHECK(cudaMemsetAsync(memory, 0, sizeof(float) * 2 * count, stream));
  return [handle, x = static_cast<float*>(memory)] {
    const float factor = 2;
    GPUTIME_CHECK(cublasSaxpy(handle, count, &factor, x, 1, x + count, 1));
  };
}

loop_spec make_loop(const std::string& name, cudaStream_t stream) {
  const auto launch_empty_kernels = [stream](int count) {
    for (int i = 0; i < count; ++i) launch_empty(stream);
  };
  if (name == "tiny") return {stream, 120, [=](call_timer&) { launch_empty_kernels(20); }};
  if (name == "chain") {
    const auto launch_chain = [stream](call_timer& timer) {
      for (int i = 0; i < 50; ++i)
        timer.time_call([stream] { launch_dependent_spin(stream, 15us, 20us); });
    };
    return {stream, 10, launch_chain, [stream] { synchronize(stream); }};
  }
  const work_function call_axpy = make_axpy_call(stream);
  if (name == "library") {
    return {stream, 100, [call_axpy](call_timer&) {
              for (int i = 0; i < library_calls_per_region; ++i) call_axpy();
            }};
  }
  const auto graph = capture_graph(stream, [&] { launch_empty_kernels(200); });
  return {stream, 30, [=](call_timer&) { GPUTIME_CHECK(cudaGraphLaunch(graph.get(), stream)); },
          [=] {
            call_axpy();
            synchronize(stream);
          }};
}

/// Returns the mean time of an iteration.
double run_round(const loop_spec& loop, const loop_timers& timers) {
  const work_function body = [&] { loop.region_body(*timers.nested); };
  const double start = read_wall_clock();
  for (int i = 0; i < loop.iterations_per_round; ++i) {
    timers.outer->time_call(body);
    loop.after_region();
  }
  synchronize(loop.stream);
  timers.outer->collect();
  timers.nested->collect();
  return (read_wall_clock() - start) / loop.iterations_per_round;
}

std::vector<double> run_rounds(const loop_spec& loop, const loop_timers& timers) {
  std::vector<double> periods(rounds_per_loop);
  for (double& period : periods) period = run_round(loop, timers);
  return periods;
}

/// Each round with `timers` is compared with the round without timers just before it.
double measure_interleaved_slowdown(const loop_spec& loop, const loop_timers& timers,
                                    int round_count) {
  std::vector<double> slowdowns(static_cast<std::size_t>(round_count));
  for (double& slowdown : slowdowns) {
    const double untimed_period = run_round(loop, {});
    slowdown = (run_round(loop, timers) / untimed_period) - 1;
  }
  return compute_median(slowdowns);
}

metric_map measure_event_pairs(const loop_spec& loop) {
  const loop_timers outer_pair{make_event_pair_timer(loop.stream)};
  const loop_timers pairs{make_event_pair_timer(loop.stream), make_event_pair_timer(loop.stream)};
  run_round(loop, outer_pair);
  run_round(loop, pairs);  // Fills the event pools.
  const double slowdown = measure_interleaved_slowdown(loop, pairs, 3);
  return {{"pair_slowdown", slowdown},
          {"pair_span", pairs.outer->finish(1).at("median")},
          {"outer_pair_span", outer_pair.outer->finish(1).at("median")}};
}

/// Returns the timers with which the loop is to run under `tool`.
loop_timers start_tool(const std::string& tool, cudaStream_t stream) {
  if (tool == "subscription") {
    CUpti_SubscriberHandle subscriber = nullptr;
    check_cupti(BENCH_CUPTI(cuptiSubscribe)(
        &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
    return {};
  }
  if (tool == "budget") {
    gputime::settings settings = gputime::current_settings();
    settings.budget = 0.01;
    gputime::configure(settings);
  } else if (tool != "default") {
    configure_for_tool(tool);
  }
  prewarm_device();
  return {make_region_timer("loop", stream), make_region_timer("nested", stream)};
}

metric_map measure_loop(const std::string& argument) {
  std::string loop_name;
  std::string tool;
  std::istringstream{argument} >> loop_name >> tool;
  loop_spec loop = make_loop(loop_name, create_stream());
  if (tool == "nsys") {
    loop.iterations_per_round /= 3;  // Exporting and querying a long trace is slow.
    return {{"period", compute_median(run_rounds(loop, start_tool(tool, loop.stream)))}};
  }

  run_round(loop, {});  // Loads the kernels.
  metric_map result = tool == "default" ? measure_event_pairs(loop) : metric_map{};
  const double undisturbed = result["undisturbed"] = compute_median(run_rounds(loop, {}));
  const loop_timers timers = start_tool(tool, loop.stream);
  loop = make_loop(loop_name, loop.stream);  // A tool can affect a graph's instantiation.
  warm_up_regions([&] { run_round(loop, timers); });
  const std::vector<double> periods = run_rounds(loop, timers);
  result["period"] = compute_median(periods);
  result["slowdown"] = (result["period"] / undisturbed) - 1;
  result["mean_slowdown"] = (compute_mean(periods) / undisturbed) - 1;
  if (tool == "subscription") return result;

  // In the library loop, CUPTI's callbacks would stay attached in the rounds without regions.
  if (tool == "default" && loop_name != "library")
    result["interleaved_slowdown"] = measure_interleaved_slowdown(loop, timers, rounds_per_loop);
  const metric_map region = timers.outer->finish(1);
  result["span"] = region.at("median");
  result["span_is_bound"] = region.at("median_is_bound");
  if (region.contains("busy")) result["busy"] = region.at("busy");
  return result;
}

const child_job real_loop_job{"real_loop", measure_loop};

}  // namespace

metric_map run_loop_process(const std::string& loop, const std::string& tool,
                            const std::string& command_prefix) {
  return real_loop_job.run(loop + ' ' + tool, command_prefix);
}

}  // namespace bench
