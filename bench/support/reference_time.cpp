#include <harness/child_job.hpp>
#include <harness/cupti_loader.hpp>
#include <harness/suite.hpp>
#include <support/kernels.hpp>
#include <support/reference_time.hpp>
#include <support/workloads.hpp>

#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <utility>

namespace bench {
namespace {

using time_interval = std::pair<std::uint64_t, std::uint64_t>;

std::mutex intervals_mutex;  // CUPTI may deliver records on its own thread.
std::vector<time_interval> recorded_intervals;

void record_interval(const CUpti_Activity& record) {
  const std::lock_guard lock{intervals_mutex};
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(&record);
    if (kernel->name != nullptr && std::strstr(kernel->name, blocking_kernel_name) != nullptr)
      return;
    recorded_intervals.emplace_back(std::uint64_t{kernel->start}, std::uint64_t{kernel->end});
    // A library call may begin with a memset.
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const auto* memset_record = reinterpret_cast<const CUpti_ActivityMemset4*>(&record);
    recorded_intervals.emplace_back(std::uint64_t{memset_record->start},
                                    std::uint64_t{memset_record->end});
  }
}

std::vector<time_interval> flush_operation_intervals() {
  synchronize();
  flush_activities();
  const std::lock_guard lock{intervals_mutex};
  std::sort(recorded_intervals.begin(), recorded_intervals.end());
  return std::exchange(recorded_intervals, {});
}

double trace_workload(const workload_spec& workload,
                      metric_map (*run_function)(const workload_spec&, call_timer&)) {
  flush_operation_intervals();
  run_function(workload, *make_null_timer());
  const std::vector<time_interval> operations = flush_operation_intervals();
  const auto call_count = static_cast<std::size_t>(workload.pattern.get_call_count());
  require(!operations.empty() && operations.size() % call_count == 0 && operations[0].first != 0,
          fmt::format("CUPTI returned {} records for {} calls, or one without a timestamp",
                      operations.size(), call_count));

  const std::size_t operations_per_call = operations.size() / call_count;
  std::vector<double> durations;
  for (std::size_t first = 0; first < operations.size(); first += operations_per_call) {
    const auto [last_start, end] = operations[first + operations_per_call - 1];
    const std::uint64_t start =
        workload.measures_last_operation_only ? last_start : operations[first].first;
    durations.push_back(static_cast<double>(end - start));
  }
  return compute_median(durations);
}

std::string make_reference_key(const workload_spec& workload) {
  return workload.pattern.name + ('/' + workload.name);
}

metric_map trace_all_workloads(const std::string& /*argument*/) {
  synchronize();  // Prewarms the device before tracing starts.
  register_activity_handler<record_interval>();
  enable_activity(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  enable_activity(CUPTI_ACTIVITY_KIND_MEMSET);

  metric_map reference_times;
  const auto add_reference = [&reference_times](
                                 const workload_spec& workload,
                                 metric_map (*run_function)(const workload_spec&, call_timer&)) {
    try {
      reference_times[make_reference_key(workload)] = compute_median(
          {trace_workload(workload, run_function), trace_workload(workload, run_function),
           trace_workload(workload, run_function)});
      // Only the benchmarks that need this reference time fail.
    } catch (const std::exception& exception) {
      fmt::print(stderr, "reference {}: {}\n", make_reference_key(workload), exception.what());
    }
  };
  for (const queue_pattern& pattern : {busy_stream, short_queue, idle_stream}) {
    for (const workload_spec& workload : make_small_workloads(pattern))
      add_reference(workload, run_workload);
  }
  for (const queue_pattern& pattern : {busy_stream, idle_stream}) {
    for (const workload_spec& workload : make_untuned_workloads(pattern))
      add_reference(workload, run_workload);
  }
  for (const auto duration : long_spin_durations)
    add_reference(make_long_spin_workload(duration), run_workload);
  for (const workload_spec& workload :
       {make_spin_workload(2us, busy_stream), make_three_spin_workload()})
    add_reference(workload, run_workload);
  for (const workload_spec& workload : make_single_kernel_workloads())
    add_reference(make_cold_cache_workload(workload), run_workload);
  add_reference(make_spin_workload(10us, graph_replay), measure_graph_period);
  return reference_times;
}

const child_job reference_job{"reference", trace_all_workloads};

}  // namespace

double get_reference_time(const workload_spec& workload) {
  // Under this setting, gputime never uses CUPTI.
  static const metric_map reference_times = reference_job.run("all", "GPUTIME_CLOCK=events");
  require(reference_times.count(make_reference_key(workload)) == 1,
          "there is no reference time for " + make_reference_key(workload));
  return reference_times.at(make_reference_key(workload));
}

}  // namespace bench
