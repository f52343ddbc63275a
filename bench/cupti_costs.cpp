// The time and memory overhead of the CUPTI activity backend, with one region per launch.
#include <harness/child_job.hpp>
#include <harness/cupti_loader.hpp>
#include <harness/process.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <support/kernels.hpp>
#include <support/minimal_cupti.hpp>
#include <support/nsight.hpp>

#include <gputime/profile.hpp>
#include <gputime/region.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;

/// Times loops of launches. Each launch is made through `wrapper(launch)`.
class launch_loops {
 public:
  template <class Wrapper>
  metric_map measure(const Wrapper& wrapper) {
    const auto measure_round = [&](int /*candidate*/) -> metric_map {
      return {{"10us", measure_launch_period(wrapper, 10us)},
              {"2us", measure_launch_period(wrapper, 2us)},
              {"host", measure_host_time(wrapper)}};
    };
    launch_count_ = 0;
    return measure_interleaved(5, measure_round, 0)[0];
  }

  [[nodiscard]] cudaStream_t get_stream() const { return stream_; }
  [[nodiscard]] std::uint64_t get_launch_count() const { return launch_count_; }

 private:
  template <class Wrapper>
  double measure_launch_period(const Wrapper& wrapper, std::chrono::nanoseconds duration) {
    constexpr int call_count = 2'000;
    const double start = read_wall_clock();
    for (int i = 0; i < call_count; ++i) wrapper([&] { launch_spin_on(stream_, duration); });
    synchronize(stream_);
    launch_count_ += call_count;
    return (read_wall_clock() - start) / call_count;
  }

  /// Launches in batches, so that a full queue never blocks the host.
  template <class Wrapper>
  double measure_host_time(const Wrapper& wrapper) {
    constexpr int batch_count = 20;
    constexpr int call_count = 200;
    double host_time = 0;
    for (int batch = 0; batch < batch_count; ++batch) {
      const double start = read_wall_clock();
      for (int i = 0; i < call_count; ++i) wrapper([&] { launch_empty(stream_); });
      host_time += read_wall_clock() - start;
      synchronize(stream_);
      launch_count_ += call_count;
    }
    return host_time / (batch_count * call_count);
  }

  cudaStream_t stream_ = create_stream();
  std::uint64_t launch_count_ = 0;
};

void require_all_launches_recorded(std::uint64_t launch_count) {
  std::uint64_t timed_count = 0;
  std::uint64_t kernel_count = 0;
  for (const gputime::region& region : gputime::snapshot().regions) {
    timed_count += region.calls - region.untimed - region.failed;
    for (const gputime::operation& operation : region.operations) kernel_count += operation.calls;
  }
  require(timed_count == launch_count && kernel_count == launch_count,
          fmt::format("{} launches produced {} timed calls and {} kernels", launch_count,
                      timed_count, kernel_count));
}

/// Returns the overhead of `tool`. The untraced loops run first in the same process, because the
/// cost of a launch varies between processes. Under "nsys" the times are absolute.
metric_map measure_tool_overhead(const std::string& tool) {
  launch_loops loops;
  const auto launch_in_region = [&loops](const auto& launch) {
    GPUTIME_REGION("launch", loops.get_stream());
    launch();
  };
  if (tool == "nsys") {
    configure_for_tool(tool);
    return loops.measure(launch_in_region);
  }

  const metric_map untraced = loops.measure([](const auto& launch) { launch(); });
  metric_map result;
  if (tool == "minimal") {
    minimal_cupti::start_tracing();
    std::uint64_t region_id = 0;
    result = loops.measure([&region_id](const auto& launch) {
      push_correlation_id(++region_id);
      launch();
      pop_correlation_id();
    });
    require(minimal_cupti::get_kernel_count() == loops.get_launch_count(),
            "the minimal CUPTI client lost records");
  } else {
    configure_for_tool("gputime");
    result = loops.measure(launch_in_region);
    require_all_launches_recorded(loops.get_launch_count());
  }
  for (const auto& [name, time] : untraced) {
    result[name] -= time;
    result["untraced." + name] = time;
  }
  return result;
}

const child_job loops_job{"cupti_loops", measure_tool_overhead};

void benchmark_cupti_overhead() {
  constexpr double target = 300;
  const auto results = measure_interleaved(
      3, [](const char* tool) { return loops_job.run(tool); }, "minimal", "gputime");
  const metric_map& minimal = results[0];
  const metric_map& gputime_metrics = results[1];
  set_counters("minimal", minimal);
  set_counters("gputime", gputime_metrics);
  metric_map nsys_metrics;
  if (nsight_trace::is_available())
    nsys_metrics = loops_job.run("nsys", nsight_trace{}.get_command_prefix());

  const auto report_row = [&](const char* name, const std::string& key,
                              const std::string& target_text, std::optional<double> limit) {
    std::string baseline = "minimal " + format_us(minimal.at(key));
    if (!nsys_metrics.empty())
      baseline += ", nsys " + format_us(nsys_metrics.at(key) - minimal.at("untraced." + key));
    report_result({name, baseline, format_us(gputime_metrics.at(key)), target_text,
                   limit ? std::optional{gputime_metrics.at(key) <= *limit} : std::nullopt});
  };
  report_row("CUPTI: slowdown of 10 µs kernels", "10us", format_us(target), target);
  report_row("CUPTI: slowdown of 2 µs kernels", "2us", "", std::nullopt);
  report_row("CUPTI: host cost of a launch", "host", "minimal + " + format_us(target),
             minimal.at("host") + target);
}

metric_map measure_memory_use(const std::string& count) {
  constexpr std::uint64_t warmup_launch_count = 250'000;  // Enough to fill the activity buffers.
  const std::uint64_t launch_count = std::stoull(count);
  configure_for_tool("gputime");
  auto* const stream = create_stream();
  const auto launch_and_get_memory = [stream](std::uint64_t batch_size) {
    for (std::uint64_t i = 0; i < batch_size; ++i) {
      GPUTIME_REGION("launch", stream);
      launch_empty(stream);
    }
    return get_resident_bytes();
  };
  const double initial_bytes = launch_and_get_memory(warmup_launch_count);
  const double final_bytes = launch_and_get_memory(launch_count - warmup_launch_count);
  synchronize(stream);
  require_all_launches_recorded(launch_count);
  return {{"initial", initial_bytes},
          {"growth", final_bytes - initial_bytes},
          {"peak", get_peak_resident_bytes()}};
}

const child_job memory_job{"cupti_memory", measure_memory_use};

void benchmark_cupti_memory(int million_launches) {
  constexpr double max_growth_bytes = 4 << 20;  // About the size of one activity buffer in flight.
  const metric_map memory = memory_job.run(std::to_string(million_launches * 1'000'000));
  set_counters("memory", memory);
  report_result({fmt::format("CUPTI: memory growth, {} M launches", million_launches), "",
                 format_mib(memory.at("growth")), format_mib(max_growth_bytes),
                 memory.at("growth") <= max_growth_bytes});
}

const benchmark_registration cupti_costs_entries[]{
    {"cupti/overhead", required_hardware::gpu, benchmark_cupti_overhead},
    {"cupti/memory", required_hardware::gpu, [] { benchmark_cupti_memory(1); }},
    {"long/cupti_memory", required_hardware::gpu, [] { benchmark_cupti_memory(10); }}};

}  // namespace
}  // namespace bench
