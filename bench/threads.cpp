// The cost of a region over that of an event pair, with one thread and with 16 threads on separate
// streams.
//
// The driver serializes event records, so most of a thread's wall time is spent waiting for other
// threads. CPU time excludes the part of that wait spent sleeping, but would also hide a sleeping
// lock in gputime. The wall time of the whole run per call exposes such a lock, but hides work that
// threads do in parallel. Both are therefore reported.
#include <harness/region_metrics.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/kernels.hpp>
#include <support/workload_spec.hpp>

#include <gputime/check.hpp>

#include <atomic>
#include <future>
#include <thread>

namespace bench {
namespace {

constexpr std::size_t max_thread_count = 16;
constexpr queue_pattern warmup_pattern{"warm-up", 200, 0ms, 3};  // Fills the thread's event pool.
constexpr queue_pattern measured_pattern{"measured", 200, 0ms, 8};

struct thread_config {
  std::size_t thread_count;
  bool uses_regions;
};

struct thread_times {
  double start;
  double end;
  double cpu_time;
  std::uint64_t call_count;  ///< Including the warm-up.
};

thread_times run_worker(cudaStream_t stream, bool uses_regions,
                        std::atomic<std::size_t>& warming_thread_count) {
  // Separate the calls: adjacent regions share events, so they would need one per call where the
  // pair needs two, and show no added cost.
  const timer_ptr timer = separate_with_host_work(uses_regions ? make_region_timer("thread", stream)
                                                               : make_event_pair_timer(stream));
  // The default clock records no event in a region without GPU work.
  const work_function launch = [stream] { launch_empty(stream); };
  std::uint64_t call_count = measured_pattern.get_call_count();
  const auto run_warmup = [&] {
    enqueue_calls({"", warmup_pattern, launch}, *timer, stream);
    call_count += warmup_pattern.get_call_count();
  };
  {
    // Decrements the count even after an exception; otherwise the other threads would hang.
    const std::shared_ptr<void> arrival_guard{
        nullptr, [&warming_thread_count](void*) { --warming_thread_count; }};
    GPUTIME_CHECK(cudaSetDevice(0));
    warm_up_regions(run_warmup);
  }
  while (warming_thread_count > 0) std::this_thread::yield();
  const double start = read_wall_clock();
  const double cpu_time =
      enqueue_calls({"", measured_pattern, launch}, *timer, stream, read_thread_cpu_clock);
  return {start, read_wall_clock(), cpu_time, call_count};
}

metric_map run_workers(const thread_config& config, const std::vector<cudaStream_t>& streams) {
  std::atomic<std::size_t> warming_thread_count{config.thread_count};
  std::vector<std::future<thread_times>> workers(config.thread_count);
  for (std::size_t i = 0; i < config.thread_count; ++i) {
    workers[i] = std::async(std::launch::async, run_worker, streams[i], config.uses_regions,
                            std::ref(warming_thread_count));
  }
  thread_times combined = workers[0].get();
  for (std::size_t i = 1; i < config.thread_count; ++i) {
    const thread_times worker_times = workers[i].get();
    combined = {std::min(combined.start, worker_times.start),
                std::max(combined.end, worker_times.end), combined.cpu_time + worker_times.cpu_time,
                combined.call_count + worker_times.call_count};
  }
  if (config.uses_regions) read_region_and_reset("thread", combined.call_count);
  const auto thread_count = static_cast<double>(config.thread_count);
  return {
      {"CPU", combined.cpu_time / thread_count},
      {"wall", (combined.end - combined.start) / thread_count / measured_pattern.get_call_count()}};
}

void benchmark_threads() {
  constexpr double target = 1.5;
  prewarm_device();
  std::vector<cudaStream_t> streams(max_thread_count);
  std::generate(streams.begin(), streams.end(), create_stream);
  const auto [pair, region, threaded_pair, threaded_region] = measure_interleaved(
      5, [&](const thread_config& config) { return run_workers(config, streams); },
      thread_config{1, false}, thread_config{1, true}, thread_config{max_thread_count, false},
      thread_config{max_thread_count, true});
  set_counters("1.pair", pair);
  set_counters("1.region", region);
  set_counters("16.pair", threaded_pair);
  set_counters("16.region", threaded_region);

  // A single thread waits for no other thread, and the GPU determines its wall time, so its CPU
  // time is the baseline of both rows.
  const double single_thread_cost = region.at("CPU") - pair.at("CPU");
  for (const char* clock : {"CPU", "wall"}) {
    const double threaded_cost = threaded_region.at(clock) - threaded_pair.at(clock);
    report_result({fmt::format("16 threads: {} time added to an event pair", clock),
                   "one thread " + format_us(single_thread_cost), format_us(threaded_cost),
                   format_ratio(target), threaded_cost <= target * single_thread_cost});
  }
}

const benchmark_registration threads_entry{"threads", required_hardware::gpu, benchmark_threads};

}  // namespace
}  // namespace bench
