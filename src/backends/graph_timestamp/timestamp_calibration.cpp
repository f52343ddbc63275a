#include "backends/graph_timestamp/timestamp_calibration.hpp"

#include <gputime/detail/cuda/event_lease.hpp>
#include <gputime/detail/event_timing/interquartile_mean.hpp>
#include <gputime/detail/host_clock.hpp>

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "backends/graph_timestamp/graph_driver.hpp"

namespace gputime::backends::graph_timestamp {
namespace {

constexpr int steps_per_graph = 64;
constexpr int timed_replay_count = 7;

/// Captures `submit_step` `steps_per_graph` times, and returns the GPU time of one step.
template <class Step>
duration measure_step_period(const detail::calibration_stream& stream, detail::context& context,
                             const Step& submit_step) {
  using detail::require_success;
  const graph_driver_table& driver = get_graph_driver();
  require_success(driver.begin_capture(stream.get_handle(), CU_STREAM_CAPTURE_MODE_RELAXED));
  for (int step = 0; step < steps_per_graph; ++step) submit_step();
  CUgraph graph = nullptr;
  require_success(driver.end_capture(stream.get_handle(), &graph));
  const std::unique_ptr<CUgraph_st, decltype(driver.destroy_graph)> graph_owner{
      graph, driver.destroy_graph};
  CUgraphExec executable = nullptr;
  require_success(driver.instantiate_graph(&executable, graph, 0));
  const std::unique_ptr<CUgraphExec_st, decltype(driver.destroy_executable)> executable_owner{
      executable, driver.destroy_executable};

  // The host can take longer to launch a branching graph than the GPU to run it, especially under
  // CUPTI. So a spin kernel blocks the stream until every replay is queued. The first launch is the
  // slowest, and sizes it.
  const detail::host_time start_time = detail::get_host_time();
  require_success(driver.launch_graph(executable, stream.get_handle()));
  stream.launch_spin_kernel((detail::get_host_time() - start_time) * (timed_replay_count + 1));

  const detail::event_lease lease{context, timed_replay_count};
  for (CUevent event : lease.events) {
    require_success(driver.launch_graph(executable, stream.get_handle()));
    stream.record_event(event);
  }
  stream.synchronize();
  std::vector<duration> periods(timed_replay_count - 1);
  for (std::size_t i = 0; i < periods.size(); ++i) periods[i] = lease.get_elapsed_time(i, i + 1);
  return detail::compute_interquartile_mean(periods) / steps_per_graph;
}

/// The mean duration in `ring`. Every duration is a multiple of the timer's resolution, so
/// `resolution_ns` becomes their greatest common divisor. A coarse resolution averages out in a
/// plain mean, so only outliers are dropped.
duration compute_mean_duration(replay_ring ring, std::int64_t& resolution_ns) {
  std::vector<duration> durations;
  replay_reader reader;
  while (const auto next = reader.read_next(ring)) durations.push_back(next->elapsed);
  if (durations.empty()) throw error{"the timestamp kernels' results did not reach the host"};
  for (const duration elapsed : durations) {
    resolution_ns = std::gcd(resolution_ns, static_cast<std::int64_t>(elapsed.count()));
  }
  const duration outlier_threshold = detail::compute_interquartile_mean(durations) * 2 +
                                     duration{static_cast<double>(resolution_ns)};
  std::erase_if(durations, [=](duration elapsed) { return elapsed > outlier_threshold; });
  return std::accumulate(durations.begin(), durations.end(), duration{}) /
         static_cast<double>(durations.size());
}

}  // namespace

graph_calibration calibrate_timestamps(const timestamp_kernels& kernels,
                                       const detail::calibration_stream& stream,
                                       detail::context& context) {
  const duration untimed_period =
      measure_step_period(stream, context, [&] { stream.launch_empty_kernel(); });
  std::int64_t resolution_ns = 0;
  // Regions that alternate between two sites are placed concurrently; those of one site never are.
  const auto measure_cost = [&](std::size_t site_index, std::size_t other_site_index) {
    last_end_node last_end;
    const duration timed_period = measure_step_period(stream, context, [&] {
      std::swap(site_index, other_site_index);
      const node_placement placement =
          kernels.capture_begin_kernel(stream.get_handle(), site_index, last_end);
      stream.launch_empty_kernel();
      if (placement == node_placement::failed ||
          !kernels.capture_end_kernel(stream.get_handle(), site_index, {}, false, last_end)) {
        throw error{"the driver could not add a kernel node to a capture"};
      }
    });
    const duration empty_kernel_time = context.get_calibration()->uncertainty;
    return timestamp_cost{
        compute_mean_duration(kernels.get_ring(site_index), resolution_ns) - empty_kernel_time,
        timed_period - untimed_period};
  };
  const timestamp_cost sequential_cost = measure_cost(0, 0);
  const timestamp_cost concurrent_cost = measure_cost(1, 2);
  return {duration{static_cast<double>(resolution_ns)}, sequential_cost, concurrent_cost};
}

}  // namespace gputime::backends::graph_timestamp
